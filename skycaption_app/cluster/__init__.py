"""Indexing and finding on a Ray cluster."""

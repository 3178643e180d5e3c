"""Benchmarks of indexing."""

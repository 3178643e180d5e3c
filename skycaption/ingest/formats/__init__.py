"""Reads what earlier releases stored with a source."""

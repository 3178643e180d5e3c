"""Benchmarks of `find` and `changes`."""

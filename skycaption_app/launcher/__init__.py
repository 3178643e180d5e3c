"""Runs the four services in one process."""

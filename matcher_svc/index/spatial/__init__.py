"""Footprints and times."""

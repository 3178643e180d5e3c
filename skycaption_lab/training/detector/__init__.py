"""Trains the detector behind `find`."""

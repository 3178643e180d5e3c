"""Measuring `changes` on labelled pairs of pictures."""

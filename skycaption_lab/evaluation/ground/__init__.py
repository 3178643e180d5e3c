"""Scoring search on continuous imagery, against labelled boxes and masks of land cover."""

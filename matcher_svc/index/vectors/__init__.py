"""Cosines of image vectors and key cells, and their bounds."""

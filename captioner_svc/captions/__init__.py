"""Vectors to words."""

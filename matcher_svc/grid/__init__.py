"""Lays tiles on the ground."""

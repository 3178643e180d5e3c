"""Lets people judge saved results blind, and sums up what they said."""

"""Squares of ground that are drawn at random and checked by a person, and the estimates that they give."""

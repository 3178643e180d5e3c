"""Describes an ordinary photo by its objects, or by a sentence from pages that have similar images."""

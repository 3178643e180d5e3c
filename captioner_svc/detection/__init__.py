"""The detector behind `find`: frozen encoders, a small learned head, and outlines."""

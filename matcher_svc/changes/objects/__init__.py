"""Change by object: what the detector sees on one date, and not on the other."""

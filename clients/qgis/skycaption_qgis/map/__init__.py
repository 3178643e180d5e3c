"""Places, layers and drawings on the map."""

"""What was found, summed up for each of a user's polygons. The client and the gateway both count with it."""

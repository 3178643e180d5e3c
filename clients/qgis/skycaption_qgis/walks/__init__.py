"""The pages of the panel that lead a person from one place on the map to the next."""

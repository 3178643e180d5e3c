"""Sentences and example pictures to queries' vectors."""

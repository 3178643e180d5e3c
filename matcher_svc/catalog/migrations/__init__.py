"""The catalog's migrations. A released one is never edited."""

"""What only catalogs of an older schema need."""

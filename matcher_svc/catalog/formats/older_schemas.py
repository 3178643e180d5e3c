"""Older schemas, which backups and read-only archives are read in as they are."""

TABLES_LACKING = {"0001": frozenset({"cells"})}
"""By version. Such a table counts as empty. A migration that changes a table needs more here than its name."""

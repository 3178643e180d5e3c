"""The catalog of record. All that a matcher holds in memory or in snapshots is derived from it."""

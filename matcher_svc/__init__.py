"""The matcher: the catalog of record, and exact top-k search over it."""

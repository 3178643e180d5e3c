"""Keeping an archive in step with files that are renamed, deleted or set aside, and with another archive."""

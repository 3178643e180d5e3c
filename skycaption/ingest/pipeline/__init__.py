"""Reading, staging and publishing tiles."""

"""What each image needs, given what the archive holds."""

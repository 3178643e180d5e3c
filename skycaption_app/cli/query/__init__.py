"""The commands that ask something of an archive or a picture."""

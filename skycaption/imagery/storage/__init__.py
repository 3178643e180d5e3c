"""Files on a disk, in an archive or at an address, and what kind of file each is."""

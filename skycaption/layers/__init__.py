"""Users' tables and GIS files."""

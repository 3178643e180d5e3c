"""Hits as layers for a GIS."""

from gateway.cli.geofiles.sites import merge_sites
from gateway.cli.geofiles.writers import GeoFormat, write_features

__all__ = ["GeoFormat", "merge_sites", "write_features"]

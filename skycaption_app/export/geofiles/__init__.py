"""Hits as layers for a GIS."""

from skycaption_app.export.geofiles.sites import merge_sites
from skycaption_app.export.geofiles.writers import GeoFormat, write_features

__all__ = ["GeoFormat", "merge_sites", "write_features"]

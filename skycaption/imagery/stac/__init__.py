"""The images of STAC catalogs and APIs."""

"""Map services as imagery: WMS, WMTS, XYZ and ArcGIS. Each is cut into sheets, and a sheet is a source."""

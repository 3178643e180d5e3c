export * from "/vendor/leaflet/leaflet-src.esm.js";

"""The Processing algorithms, for the toolbox, models, batches and qgis_process."""

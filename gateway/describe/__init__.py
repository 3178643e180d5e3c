"""Describes an ordinary photo by its objects, or by a sentence from pages that have similar images."""

import warnings

# trafilatura's downloader, which we never use, looks for PySocks as it is imported.
warnings.filterwarnings("ignore", "SOCKS support in urllib3")

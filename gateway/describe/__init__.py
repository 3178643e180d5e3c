"""Describes an ordinary photo by its objects, or by a sentence from pages that have similar images."""

import logging
import warnings

# trafilatura's downloader, which we never use, looks for PySocks as it is imported.
warnings.filterwarnings("ignore", "SOCKS support in urllib3")
# It logs an error for each page that it cannot use, and we report those ourselves.
logging.getLogger("trafilatura").setLevel(logging.CRITICAL)

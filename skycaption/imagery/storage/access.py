"""What GDAL may reach while it reads an address, and how patiently."""

import os

from skycaption.imagery.storage.urls import in_store, is_url

TIMEOUT_SECONDS = 30
RETRIES = 2
RETRY_SECONDS = 0.25
ROLE_VARIABLE = "SKYCAPTION_CLOUD_ROLE"

_OFFLINE = {"CPL_VSIL_CURL_ALLOWED_FILENAME": "nothing"}
_ONLINE = {
    # Else a file that changed, or failed once, is served from memory the next time that it is opened.
    "CPL_VSIL_CURL_NON_CACHED": "/vsicurl/",
    "GDAL_HTTP_CONNECTTIMEOUT": TIMEOUT_SECONDS,
    "GDAL_HTTP_LOW_SPEED_TIME": TIMEOUT_SECONDS,
    "GDAL_HTTP_LOW_SPEED_LIMIT": 1,
    "GDAL_HTTP_MAX_RETRY": RETRIES,
    "GDAL_HTTP_RETRY_DELAY": str(RETRY_SECONDS),
}
_ALONE = {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR", "GDAL_PAM_ENABLED": False}
# Else, with no credentials, GDAL asks at a cloud's metadata address and reads as whatever role it is given.
_NO_ROLE = {"CPL_AWS_EC2_API_ROOT_URL": "off://", "CPL_GCE_SKIP": "YES", "CPL_AZURE_VM_API_ROOT_URL": "disabled"}


def settings(address: str) -> dict[str, object]:
    """For a URL, which must be encoded, that URL alone. For a local file, no address at all."""
    if is_url(address):
        return {**_ONLINE, **_ALONE, "CPL_VSIL_CURL_ALLOWED_FILENAME": f"/vsicurl/{address}"}
    if not in_store(address):
        return {**_OFFLINE, **_NO_ROLE}
    return {**_ONLINE, **({} if os.environ.get(ROLE_VARIABLE, "").lower() in ("1", "true", "yes", "on") else _NO_ROLE)}

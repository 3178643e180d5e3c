"""The text of a file that a user supplies, however their editor or spreadsheet saved it."""

import gzip
import io
import math
import zlib
from pathlib import Path

from charset_normalizer import from_bytes

from skycaption.errors import InvalidInputError

# Left to choose among all encodings, the library reads short French text as cp1250.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_UNQUESTIONED_BYTES = 64 * 2**20
_MOST_GROWTH = 50


def decode(data: bytes) -> str:
    """From UTF-8, UTF-16 or Windows-1252, without a byte order mark. Raises `UnicodeError` if it is none of them."""
    # With a threshold, a short line with a few symbols in it is refused as noise.
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    if not readings:
        raise UnicodeError
    # Not the library's best, which can be the cp1252 reading of valid UTF-8.
    return str(min(readings, key=lambda reading: reading.encoding == "cp1252"))


def read_text(path: Path) -> str:
    """The file's text, unpacked first if its name ends in .gz."""
    try:
        data = path.read_bytes()
        return decode(_unpacked(data, path) if path.suffix.lower() == ".gz" else data)
    except UnicodeError:
        raise InvalidInputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InvalidInputError(f"{path} is not a whole gzip file. Fetch it again, or unpack it.") from None
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be read ({error.strerror}). Check the path.") from None


def _unpacked(data: bytes, path: Path) -> bytes:
    most = max(_UNQUESTIONED_BYTES, _MOST_GROWTH * len(data))
    if len(text := gzip.GzipFile(fileobj=io.BytesIO(data)).read(most + 1)) > most:
        raise InvalidInputError(
            f"{path} unpacks to over {most / 1e6:,.0f} MB, as a decompression bomb does. Unpack it."
        )
    return text

"""Google Cloud Vision's web detection, which is sent the photo and names pages that have a matching image."""

from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

from PIL import Image
from pydantic import BaseModel, ConfigDict, SecretStr, ValidationError
from pydantic.alias_generators import to_camel

from gateway.describe.fetching import Site, Visit
from gateway.describe.page_text import Page, UnusableError
from gateway.describe.providers.base import Found, Search
from skycaption.client.results.descriptions import SkippedPage
from skycaption.text.tokeniser import tokenise
from skycaption.values import Pixels

_PAGES_AT_ONCE = 4
_LONGEST_TEXT = 200


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class _Status(_Part):
    message: str = ""


class _WebPage(_Part):
    url: str = ""


class _Label(_Part):
    label: str = ""


class _WebDetection(_Part):
    pages_with_matching_images: list[_WebPage] = []
    best_guess_labels: list[_Label] = []


class _Annotation(_Part):
    web_detection: _WebDetection = _WebDetection()
    error: _Status | None = None


class _Reply(_Part):
    responses: list[_Annotation] = []
    error: _Status | None = None


class Vision:
    name = "vision"
    takes_image = True
    takes_keywords = False

    def __init__(self, site: Site, key: SecretStr) -> None:
        self._site = site
        self._key = key

    def find(self, search: Search) -> Found:
        visit = Visit(self._site, search.seconds)
        detection = self._detect(visit, search)
        urls = list(dict.fromkeys(page.url for page in detection.pages_with_matching_images))[: search.pages]

        def read(url: str) -> Page | SkippedPage:
            try:
                return Page.parse(url, visit.get(url, ("text/html", "application/xhtml+xml")))
            except UnusableError as error:
                return SkippedPage(url, str(error))

        with ThreadPoolExecutor(_PAGES_AT_ONCE, thread_name_prefix="page") as threads:
            outcomes = list(threads.map(read, urls))
        guess = " ".join(each.label for each in detection.best_guess_labels)[:_LONGEST_TEXT]
        return Found(
            pages=[each for each in outcomes if isinstance(each, Page)],
            keywords=" ".join(tokenise(guess)),
            skipped=[each for each in outcomes if isinstance(each, SkippedPage)],
        )

    def _detect(self, visit: Visit, search: Search) -> _WebDetection:
        key = self._key.get_secret_value().strip()
        request = {
            "image": {"content": b64encode(_jpeg(search.photo)).decode()},
            "features": [{"type": "WEB_DETECTION", "maxResults": search.pages}],
        }
        # In a header, as URLs end up in logs. Only once, as any request may be billed.
        answer = visit.call(body={"requests": [request]}, headers={"X-Goog-Api-Key": key}, tries=1)
        try:
            reply = _Reply.model_validate_json(answer.body)
        except ValidationError:
            reply = _Reply()
        if problem := reply.error or next((each.error for each in reply.responses), None):
            raise UnusableError(problem.message.replace(key, "[key]")[:_LONGEST_TEXT] or "it reported an error")
        if answer.status != 200 or not reply.responses:
            raise UnusableError(f"it answered HTTP {answer.status} with no result")
        return reply.responses[0].web_detection


def _jpeg(photo: Pixels) -> bytes:
    """Made from the bare pixels, so that no EXIF can leave with it."""
    file = BytesIO()
    Image.fromarray(photo).save(file, "JPEG", quality=90)
    return file.getvalue()

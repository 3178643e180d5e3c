"""One photo's description, in any set-up."""

from dataclasses import dataclass, replace

from gateway.describe import equations
from gateway.describe.engine import Engine
from gateway.describe.page_text import UnusableError
from gateway.describe.phrases import Phrases, word_areas
from gateway.describe.providers.base import Found, Provider, Search
from gateway.describe.ranking import Ranking
from skycaption.client.results.descriptions import PhotoDescription
from skycaption.client.setups import DEFAULT_MIN_SCORE, Setup
from skycaption.errors import InvalidInputError
from skycaption.values import Pixels

# W and F as the paper's grid search set them, in its Table 4.
_WORDS_AND_PAGES = {
    Setup.DEFAULT: (0, 20),
    Setup.R: (20, 30),
    Setup.GR: (5, 35),
    Setup.GRS: (5, 25),
    Setup.GPR: (10, 15),
    Setup.GPRS: (10, 15),
}
_QUOTES_SHOWN = 5
_WEB_SECONDS = 60.0
_KEPT = "so the text is the phrase made of the objects."


@dataclass(frozen=True, slots=True)
class Options:
    """`top_words` and `max_pages` are the paper's W and F, and zero is the set-up's own number."""

    setup: Setup = Setup.DEFAULT
    top_words: int = 0
    max_pages: int = 0
    min_score: float = DEFAULT_MIN_SCORE
    web_seconds: float = _WEB_SECONDS
    ranking: Ranking = Ranking()  # noqa: RUF009 - it is frozen


def describe(engine: Engine, photo: Pixels, provider: Provider | None, options: Options) -> PhotoDescription:
    setup = options.setup
    _check(engine, provider, setup)
    scene = engine.scene(photo, options.min_score)
    phrases = Phrases.of(scene)
    phrase = phrases.listed if setup in (Setup.G, Setup.GR, Setup.GRS) else phrases.related
    plain = PhotoDescription(phrase, None, phrase, scene.objects, scene.relations)
    if provider is None or setup not in _WORDS_AND_PAGES:
        return plain

    own_words, own_pages = _WORDS_AND_PAGES[setup]
    search = Search(engine, photo, _keywords(phrases, setup), options.max_pages or own_pages, options.web_seconds)
    try:
        found = provider.find(search)
    except UnusableError as error:
        return replace(plain, notes=(f"The provider '{provider.name}' failed ({error}), {_KEPT}",))
    plain = _searched(plain, found, provider, setup)
    if not found.pages:
        return _noted(plain, f"No usable page was found, {_KEPT}")

    if setup is Setup.DEFAULT:
        quotes = options.ranking.rank(engine, found.pages, phrases.labels or found.keywords, search.vector)
        best = options.ranking.best_fit(engine, quotes, phrase if scene.objects else None, search.vector)
    else:
        quotes = equations.choose(found.pages, word_areas(scene), options.top_words or own_words)
        best = quotes[0]
    if best is None:
        return _noted(replace(plain, quotes=tuple(quotes[:_QUOTES_SHOWN])), f"No sentence fits well enough, {_KEPT}")
    others = [quote for quote in quotes if quote is not best]
    return replace(plain, text=best.text, page=best.page, quotes=(best, *others[: _QUOTES_SHOWN - 1]))


def _check(engine: Engine, provider: Provider | None, setup: Setup) -> None:
    if provider is None:
        if setup.needs_pages:
            raise InvalidInputError(f"Set-up {setup} takes its sentence from pages. Name a provider, or use GP.")
    elif setup is Setup.R and not provider.takes_image:
        raise InvalidInputError(f"Set-up R has no keywords, and the provider '{provider.name}' needs some. Use GR.")
    elif setup is Setup.DEFAULT and not engine.reads_text:
        raise InvalidInputError(
            "This model cannot compare a sentence with a photo, as the default set-up must. "
            "Use one of the paper's set-ups, such as GR, or the default model."
        )


def _keywords(phrases: Phrases, setup: Setup) -> str:
    if setup is Setup.R or not phrases.labels:
        return ""
    keywords = phrases.related_labels if setup in (Setup.GPR, Setup.GPRS) else phrases.labels
    return f"{keywords} stock photos" if setup in (Setup.GRS, Setup.GPRS) else keywords


def _searched(plain: PhotoDescription, found: Found, provider: Provider, setup: Setup) -> PhotoDescription:
    searched = replace(plain, keywords=found.keywords, pages_read=len(found.pages), skipped_pages=tuple(found.skipped))
    if provider.takes_keywords or setup in (Setup.DEFAULT, Setup.R):
        return searched
    return _noted(searched, f"The provider '{provider.name}' searches by the photo alone, without {setup}'s keywords.")


def _noted(description: PhotoDescription, note: str) -> PhotoDescription:
    return replace(description, notes=(*description.notes, note))

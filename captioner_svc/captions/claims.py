"""What the decoder's drafts claim, and whether cells can bear it out."""

from collections.abc import Container, Sequence

import torch
from torch import Tensor

from captioner_svc.captions.decoders import BOUNDARY
from skycaption.text.opposites import COUNT_WORDS, SPELT
from skycaption.text.tokeniser import tokenise, word_set

_COUNTING = frozenset([*SPELT.values(), "another", "pair"])
_NO_ENDINGS = word_set(
    "a an the some many several and with of in on at to by near beside around next is are surrounded"
)


class Claims:
    """A word names something if one of the phrases ends in it. Drafts are tokens of shape (pictures, drafts, words)."""

    def __init__(self, phrases: Sequence[str], vocabulary: Sequence[str], device: torch.device) -> None:
        def among(words: Container[str]) -> Tensor:
            return torch.tensor([word in words for word in vocabulary], device=device)

        words = [list(map(_singular, tokenise(phrase))) for phrase in phrases]
        numbers = {name: number for number, name in enumerate(sorted({each[-1] for each in words}), 1)}
        # Zero is for a word that names nothing, which every phrase allows.
        self._named = torch.tensor([numbers.get(_singular(word), 0) for word in vocabulary], device=device)
        self._allows = torch.tensor([[1.0, *(name in each for name in numbers)] for each in words], device=device)
        self._numbers, self._counting, self._no_endings = map(among, (COUNT_WORDS, _COUNTING, _NO_ENDINGS))

    def borne_out(self, drafts: Tensor, possible: Tensor) -> Tensor:
        """Whether each names only what may be there. `possible` has a row of phrases for each picture."""
        allowed = possible.float() @ self._allows > 0
        return allowed.gather(1, self._named[drafts].flatten(1)).view_as(drafts).all(2)

    def have_numbers(self, drafts: Tensor) -> Tensor:
        return self._numbers[drafts].any(2)

    def are_loose(self, drafts: Tensor) -> Tensor:
        """Whether each counts things, as "a tennis court and a tennis court" does, or breaks off."""
        named = self._named[drafts].sort(2).values
        repeats = ((named.diff(dim=2) == 0) & (named[..., 1:] > 0)).any(2)
        last = drafts.gather(2, (drafts != BOUNDARY).sum(2, keepdim=True) - 1)[..., 0]
        return repeats | self._counting[drafts].any(2) | self._no_endings[last]


def _singular(word: str) -> str:
    """The same for a word and its regular plural, which is all that is asked of it."""
    return word.rstrip("esy").removesuffix("i") or word

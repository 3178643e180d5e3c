"""English words that rule each other out, though word vectors put them side by side."""

# Within each kind, the words of one entry mean the same and those of different entries do not.
COUNTS = ("one 1", "two 2", "three 3", "four 4", "five 5", "six 6", "seven 7", "eight 8")
COLOURS = (
    *("red reddish", "orange", "yellow yellowish", "green greenish", "blue bluish", "purple", "pink", "brown"),
    *("black", "white", "gray grey"),
)
COUNT_WORDS = frozenset(entry.split()[0] for entry in COUNTS)
COLOUR_WORDS = frozenset(word for entry in COLOURS for word in entry.split() if not word.endswith("ish"))
_NUMBERS = (*COUNTS, "nine 9", "ten 10")
SPELT = {digits: word for word, digits in map(str.split, _NUMBERS)}
"""Small numbers' names, by their digits."""

_KINDS = (
    _NUMBERS,
    ("one 1 single", "many several lots numerous"),
    ("two 2", "many lots numerous"),
    COLOURS,
    ("north northern", "south southern", "east eastern", "west western"),
    ("left", "right"),
    ("top upper above", "bottom lower below"),
    ("big large huge", "small little tiny"),
    ("long", "short"),
    ("wide broad", "narrow"),
    ("dense densely", "sparse sparsely"),
    ("dark", "light bright"),
    ("straight", "curved winding"),
    ("round circular circle", "square rectangular rectangle", "triangular triangle"),
)

OPPOSITES = frozenset(
    (word, other)
    for kind in _KINDS
    for entry in kind
    for rival in kind
    if rival != entry
    for word in entry.split()
    for other in rival.split()
)
"""Every such pair, in both orders."""

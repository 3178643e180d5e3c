"""English words that need special treatment, whatever the training captions are."""

from skycaption.text.opposites import COLOURS, COUNTS
from skycaption.text.tokeniser import word_set

FILLERS = word_set(
    """
    a an the this that these those it its they them their there here which who whose what where when while
    is are was were be been being am has have had having do does did can could will would may might
    and or but as so also than then too very just of to for from by with in on at into onto up out
    i we you me my our your some any each other another such
    find show see seen look looks looking like please shows showing located
    image images picture pictures photo photos photograph photographs imagery view views aerial satellite overhead
    """
)
"""Words that say nothing of what is in a picture."""

CONTRASTS = tuple(group.split() for group in (*COUNTS, *COLOURS))
"""Counts and colours, each with its other spellings. Language models put "two" beside "four", and search must not."""

"""Splits text into words, to find the words that an edit or a deletion has removed."""

import re
from collections.abc import Iterable

_UNSPACED = r"\u0e00-\u0eff\u2e80-\ud7ff"
"""Thai, Lao, Chinese, Japanese and Korean, in which a password may stand in a sentence with no space around it."""
WORD = re.compile(rf"[^\W_{_UNSPACED}]+(?:_+[^\W_{_UNSPACED}]+)*|(?:(?=\w)[{_UNSPACED}])+")

_SHORTEST = 4
_COMMON = frozenset(
    WORD.findall(
        """about after again also another because been before being between both could does done each else even every
        false from have hello here into just like many maybe might more most much must none null only other over please
        same should since some still such than thank thanks that their them then there these they this those through
        true under until very well were what when where whether which while will with without would your"""
    )
)


def words(text: str) -> set[str]:
    return {word.casefold() for word in WORD.findall(text)}


def distinctive(found: Iterable[str]) -> set[str]:
    """The words worth blanking. A short or very common word gives nothing away, and turns up in unrelated text."""
    return {word for word in found if len(word) >= _SHORTEST and word not in _COMMON}

"""The two errors that users meet, and the words they share."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Something that the user wrote or supplied cannot be used. The message names the place and the cause."""


class RuleError(RuntimeError):
    """A strategy returned a decision that the rules forbid."""


def suggest(word: str, known: Iterable[str]) -> str:
    """End a message about an unknown word: the nearest known one, or else all of them."""
    choices = sorted(known)
    if close := difflib.get_close_matches(word.lower(), choices, n=1):
        return f"did you mean {close[0]}?"
    return f"choose from {', '.join(choices)}" if choices else "there are none"

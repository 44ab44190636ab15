"""Suggestions for a misspelt name."""

from collections.abc import Iterable
from difflib import get_close_matches


def suggest(name: str, choices: Iterable[str], most: int = 12) -> str:
    """Return a sentence that offers the names nearest to `name`, or else lists the choices."""
    by_folded = {choice.casefold(): choice for choice in choices}
    folded = name.casefold()
    swapped = [key for key in by_folded if sorted(key) == sorted(folded)]
    if near := swapped or get_close_matches(folded, by_folded, n=2):
        return f"Did you mean {' or '.join(repr(by_folded[key]) for key in near)}?"
    listed = [repr(choice) for choice in by_folded.values()]
    more = f" and {len(listed) - most} more" if len(listed) > most else ""
    return f"The choices are {', '.join(listed[:most])}{more}."

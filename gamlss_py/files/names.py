"""Headers and labels, apart from the way that they were typed."""

import unicodedata


def folded(text: str) -> str:
    """Return text without its letter case, its extra spaces or its invisible marks."""
    plain = unicodedata.normalize("NFKC", text).casefold()
    return " ".join("".join(c for c in plain if unicodedata.category(c) != "Cf").split())

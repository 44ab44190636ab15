"""The errors and warnings that users see."""

import inspect
import warnings
from typing import Any


class DataError(ValueError):
    """The data cannot be used as they are."""


class FormulaError(ValueError):
    """The model is not well specified: a formula, a family, a link or an option is wrong."""


class FitWarning(UserWarning):
    """A fit is sound, but differs from what was asked for in a way that needs attention."""


class ConvergenceWarning(FitWarning):
    """A fit has not reached a maximum of its likelihood, so its numbers cannot be trusted."""


class PredictionWarning(UserWarning):
    """Some rows could not be scored, and are NaN."""


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the caller's own line, however deep in the package the cause lies."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "gamlss_py":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_of(alarm: str, cautions: tuple[str, ...]) -> None:
    """Give a fit's warnings."""
    if alarm:
        warn(alarm, ConvergenceWarning)
    for caution in cautions:
        warn(caution, FitWarning)


def count(number: int, noun: str) -> str:
    """Return "1 row" or "2,500 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(items: Any, most: int = 5) -> str:
    """List the first few items of a sequence, and count the rest."""
    listed = ", ".join(str(item) for item in items[:most])
    return listed if len(items) <= most else f"{listed} and {len(items) - most:,} more"

"""The file around a saved model: its format, its version and its checksum."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gamlss_py.classical import ClassicalFit
from gamlss_py.errors import DataError, FormulaError
from gamlss_py.files.writing import FilePath, write_whole
from gamlss_py.growth.fitted import GrowthReference
from gamlss_py.growth.lms import LmsReference
from gamlss_py.quantile_regression import QuantileFit
from gamlss_py.results.gamlss_fit import GamlssFit

from . import classical, fits, quantiles, references
from .values import Json

FORMAT = "gamlss-py"
VERSION = 1

_KINDS: dict[str, tuple[type, Callable[[Any], Json], Callable[[Json], Any]]] = {
    "gamlss": (GamlssFit, fits.write_gamlss, fits.read_gamlss),
    "classical": (ClassicalFit, classical.write_classical, classical.read_classical),
    "quantile": (QuantileFit, quantiles.write_quantiles, quantiles.read_quantiles),
    "growth_reference": (GrowthReference, references.write_growth, references.read_growth),
    "lms_table": (LmsReference, references.write_lms, references.read_lms),
}
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


def save(model: object, path: FilePath) -> None:
    """Write a fit or a reference. The file is either replaced whole or left as it was."""
    kind = next((name for name, (own, *_) in _KINDS.items() if type(model) is own), None)
    if kind is None:
        raise FormulaError(f"A {type(model).__name__} cannot be saved.")
    body = _KINDS[kind][1](model)
    head = {"format": FORMAT, "version": VERSION, "kind": kind, "sha256": checksum(body)}
    text = json.dumps({**head, "model": body}, allow_nan=False, separators=(",", ":"))
    write_whole(path, (text + "\n").encode())


def checksum(body: Json) -> str:
    """Return a digest that neither spacing nor the order of keys changes."""
    text = json.dumps(body, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def load(path: FilePath) -> Any:
    """Read a fit or a reference that ``save`` wrote. No code from the file is run.

    Parameters
    ----------
    path
        The JSON file.

    Returns
    -------
    Fit or Reference
        Of the class that was saved. It predicts as that did, but has no training rows.

    Raises
    ------
    DataError
        If the file is damaged, is not a saved model, or comes from a newer release.
    """
    document = _open(Path(path))
    try:
        if checksum(document["model"]) != document["sha256"]:
            raise ValueError("its contents do not match its checksum")
        return _KINDS[document["kind"]][2](document["model"])
    except DataError:
        raise
    except _MALFORMED as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise DataError(
            f"{path} is damaged or was edited: {cause}. Get a fresh copy, or save it again."
        ) from error


def _open(path: Path) -> Json:
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise DataError(
            f"{path} is damaged, or is not a saved model: it is not complete JSON ({error}). "
            "Give a file that save() wrote."
        ) from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise DataError(f"{path} is not a model saved by gamlss-py. Give a file that save() wrote.")
    version, kind = document.get("version"), document.get("kind")
    if type(version) is not int or version < 1 or not isinstance(kind, str):
        raise DataError(f"{path} is damaged: it has no valid version and kind. Get a fresh copy.")
    if version > VERSION or kind not in _KINDS:
        raise DataError(
            f"{path} comes from a newer release: it is a {kind!r} in version {version} of the "
            f"format, and this release reads up to version {VERSION}. Upgrade gamlss-py."
        )
    return document

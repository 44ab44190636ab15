"""Lazy scores for a Dask DataFrame."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any
from uuid import uuid4

import pandas as pd

from gamlss_py.formulas.table import Data
from gamlss_py.results.gamlss_fit import GamlssFit
from gamlss_py.saving.samples import counted


class _Scorer:
    """A verb of a model with its options, which Dask is neither to hash nor to take apart."""

    def __init__(
        self, model: Any, verb: str, arguments: Sequence[Any], options: Mapping[str, Any]
    ) -> None:
        self._model, self._verb, self._arguments, self._options = model, verb, arguments, options
        self._token = uuid4().hex

    def __call__(self, rows: pd.DataFrame) -> pd.DataFrame | pd.Series:
        return getattr(self._model, self._verb)(rows, *self._arguments, **self._options)

    def __dask_tokenize__(self) -> str:
        return self._token


def score_partitions(
    model: Any, verb: str, new: Data, arguments: Sequence[Any], options: Mapping[str, Any]
) -> Any:
    """Apply a verb to each partition, when the result is computed."""
    scorer = _Scorer(_without_rows(model), verb, arguments, options)
    # Scoring no rows gives the result's columns, and raises at once if the call is wrong.
    return new.map_partitions(scorer, meta=scorer(new._meta))


def _without_rows(model: Any) -> Any:
    """Spare the workers a GAMLSS's training rows, which scoring does not need."""
    if type(model) is not GamlssFit:
        return model
    sample = counted(model.sample, model.covariates)
    return GamlssFit(model.specification, replace(model.solution, sample=sample))

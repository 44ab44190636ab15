"""What a saved model keeps of its training rows: counts, ranges and levels."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import NoReturn

from gamlss_py.errors import DataError
from gamlss_py.formulas.sample import Sample, Weighting
from gamlss_py.results.grids import Covariate

from .values import Json

_WEIGHTING = ("freq_weights", "survey_weights", "strata", "cluster")


def refuse_without_rows() -> NoReturn:
    """Stop a verb that needs the training rows."""
    raise DataError(
        "This needs the rows that the model was fitted to, and a saved model holds none, nor does "
        "a fit of a Dask DataFrame. Pass rows to predict, as in model.centiles(new), or fit the "
        "model again to rows in memory."
    )


@dataclass(frozen=True)
class _CountedUnits:
    degrees_of_freedom: int


class CountedSample(Sample):
    """A sample that was not kept. It knows its counts, and refuses whatever needs a row."""

    def __init__(self, saved: Json, covariates: Json) -> None:
        freedom = saved["design_degrees_of_freedom"]
        vars(self).update(
            _saved=saved,
            covariates=_read_covariates(covariates),
            weighting=Weighting(*(saved[name] for name in _WEIGHTING)),
            dropped=int(saved["dropped"]),
            units=None if freedom is None else _CountedUnits(freedom),
        )

    _saved: Json

    def __getattr__(self, name: str) -> NoReturn:
        if name in (field.name for field in fields(Sample)):
            refuse_without_rows()
        raise AttributeError(name)

    def __repr__(self) -> str:
        return f"<{self.nobs:,} observations, which were not kept>"

    @property
    def has_rows(self) -> bool:
        return False

    @property
    def nobs(self) -> int:
        return int(self._saved["observations"])

    @property
    def size(self) -> int:
        return int(self._saved["rows"])

    @property
    def total_weight(self) -> float:
        return float(self._saved["total_weight"])

    @property
    def censored_rows(self) -> int:
        return int(self._saved["censored"])

    @property
    def exceeds_one(self) -> bool:
        return bool(self._saved["exceeds_one"])


def counted(sample: Sample, covariates: Mapping[str, Covariate]) -> CountedSample:
    """Return what is left of a sample without its rows."""
    return CountedSample(write_sample(sample), write_covariates(covariates))


def write_sample(sample: Sample) -> Json:
    """Write the counts, which `CountedSample` reads."""
    return {
        "observations": int(sample.nobs),
        "rows": sample.size,
        "total_weight": sample.total_weight,
        "dropped": sample.dropped,
        "censored": sample.censored_rows,
        "exceeds_one": sample.exceeds_one,
        "design_degrees_of_freedom": sample.units and sample.units.degrees_of_freedom,
        **{name: getattr(sample.weighting, name) for name in _WEIGHTING},
    }


def write_covariates(covariates: Mapping[str, Covariate]) -> Json:
    """Write each column's mean and range, or its mode and levels."""
    return {
        name: {"typical": c.typical, "levels" if c.is_factor else "range": list(c.values)}
        for name, c in covariates.items()
    }


def _read_covariates(saved: Json) -> dict[str, Covariate]:
    return {
        name: Covariate(c["typical"], tuple(c.get("levels") or c["range"]), "levels" in c)
        for name, c in saved.items()
    }

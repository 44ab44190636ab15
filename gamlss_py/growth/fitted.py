"""A growth reference that was fitted to measurements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import scipy.special as sc

from gamlss_py.distributions import Distribution
from gamlss_py.errors import count
from gamlss_py.files.writing import FilePath
from gamlss_py.formulas.labels import Level
from gamlss_py.formulas.table import Data
from gamlss_py.inference.intervals import value_at_z
from gamlss_py.results.gamlss_fit import GamlssFit
from gamlss_py.results.predicting import distribution_on
from gamlss_py.results.summary import Summary
from gamlss_py.results.tables import CENTILES, percents
from gamlss_py.smoothers.rows import Floats

from . import chart, publishing
from .curves import LINES_OF_MODIFIED_Z, Curves, People, modified_z
from .reference import Reading, Reference, lines_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLAUSIBLE = (-5.0, 8.0)
"""The modified z-scores beyond which a fitted reference flags a value."""


@dataclass(frozen=True, eq=False)
class FittedCurves(Curves):
    """One group's chosen model, and the models that were tried on the way to it."""

    fit: GamlssFit
    age: str
    power: float
    choices: pd.DataFrame

    @property
    def ages(self) -> tuple[float, float]:  # type: ignore[override]
        first, last = self.fit.covariates[self.age].values
        return float(first), float(last)

    def typical(self) -> dict[str, Any]:
        return {name: c.typical for name, c in self.fit.covariates.items() if name != self.age}

    def distribution(self, people: People) -> Distribution:
        """Return each person's distribution. The reference itself warns of those without one."""
        rows = self.fit._scoring(self._rows(people), (), people.extrapolate)
        values = distribution_on(self.fit, rows).values
        return self.fit.family(**{name: rows.spread(value) for name, value in values.items()})

    def zscores(self, people: People) -> Floats:
        return self.distribution(people).zscore(people.y)

    def values(self, people: People, z: Floats) -> Floats:
        return value_at_z(self.distribution(people), z[:, None])

    def intervals(self, people: People, z: Floats, level: float) -> Floats:
        """Return the estimate, the lower and the upper limit of each line in turn."""
        usable = ~np.isnan(next(iter(self.distribution(people).values.values())))
        rows, results = self._rows(people)[usable], np.full((len(z), 3, len(usable)), np.nan)
        for line, percent in zip(results, 100 * sc.ndtr(z), strict=True):
            # The median rides along so that a lone low centile is not taken for a fraction.
            table = self.fit.centile_intervals(
                rows, [percent, 50], level, extrapolate=people.extrapolate
            )
            line[:, usable] = table.loc[table["centile"] == percent, "estimate":"upper"].T
        return results.reshape(-1, len(usable))

    def parameters(self, people: People) -> dict[str, Any]:
        return publishing.columns(self.fit.family, self.distribution(people).values)

    def implausible(self, people: People, z: Floats) -> Floats:
        distance = modified_z(people.y, self.values(people, LINES_OF_MODIFIED_Z))
        return (distance < PLAUSIBLE[0]) | (distance > PLAUSIBLE[1])

    def _rows(self, people: People) -> pd.DataFrame:
        return pd.DataFrame({self.age: people.age, **people.covariates}, copy=False)


@dataclass(frozen=True)
class Method:
    """How a reference was made, for its report.

    Attributes
    ----------
    c
        GAIC's penalty.
    fixed
        Which of "power", "family" and "smoothness" the user set, wholly or in part.
    left_out
        How many rows were not used, by cause.
    """

    c: float
    fixed: tuple[str, ...]
    rising: bool
    screened: bool
    left_out: Mapping[str, int]


class GrowthReference(Reference):
    """The result of `growth_reference`.

    Attributes
    ----------
    method
        How it was made.
    left_out
        The rows that were not used, with their values and the reason. None once it has been saved
        and loaded, which keeps only their counts.
    """

    curves: Mapping[Level, FittedCurves]

    def __init__(
        self,
        y: str,
        age: str,
        by: str | None,
        curves: Mapping[Level, FittedCurves],
        method: Method,
        left_out: pd.DataFrame | None = None,
    ) -> None:
        super().__init__(y, age, by, curves)
        self.method, self.left_out = method, left_out

    @property
    def fits(self) -> dict[Level, GamlssFit]:
        """Each group's model, with all of its own verbs. Without groups, the key is "all"."""
        return {group: curves.fit for group, curves in self.curves.items()}

    def models(self) -> pd.DataFrame:
        """Return group, n, family, power, each parameter's edf, deviance and gaic.

        The GAIC counts the curves' degrees of freedom, and not the power of age.
        """
        rows = []
        for group, curves in self.curves.items():
            fit = curves.fit
            edf = {f"edf_{name}": own for name, own in fit.parameter_edf.items()}
            first = {"group": group, "n": fit.nobs, "family": fit.family.name}
            last = {"deviance": fit.deviance, "gaic": fit.gaic(self.method.c)}
            rows.append({**first, "power": curves.power, **edf, **last})
        table = pd.DataFrame(rows)
        return table[sorted(table.columns, key=lambda name: name in last)]

    def choices(self) -> pd.DataFrame:
        """Return every model that was tried: group, step, candidate, edf, gaic, delta and note.

        Models compare within a step, and `delta` is the distance from the one chosen there.
        """
        tables = {group: curves.choices for group, curves in self.curves.items()}
        return pd.concat(tables, names=["group", None]).reset_index(0).reset_index(drop=True)

    def centile_intervals(
        self,
        new: Data,
        centiles: Sequence[float] = CENTILES,
        level: float = 0.95,
        *,
        age: str | None = None,
        by: str | None = None,
        extrapolate: bool = False,
    ) -> pd.DataFrame:
        """Return row, centile, estimate, lower and upper, given the chosen family and power."""
        wanted = percents(centiles)
        reading = Reading(None, age, by, extrapolate)
        wide = self._intervals(new, reading, lines_of(centiles, ()), level)
        table = pd.DataFrame(wide.to_numpy().reshape(-1, 3), columns=["estimate", "lower", "upper"])
        table.insert(0, "centile", np.tile(wanted, len(wide)))
        table.insert(0, "row", wide.index.repeat(len(wanted)).to_flat_index())
        return table

    def plot(
        self,
        centiles: Sequence[float] = CENTILES,
        *,
        level: float | None = 0.95,
        points: bool = True,
        xlabel: str | None = None,
        ylabel: str | None = None,
    ) -> "Figure":
        """Draw the chart, with a panel for each group. ``savefig`` writes PNG, SVG or PDF.

        Parameters
        ----------
        centiles
            In percent.
        level
            The coverage of pointwise confidence bands, or None for none.
        points
            Whether to draw the measurements. A loaded reference has none.
        xlabel, ylabel
            The axes' titles; by default the columns' names.
        """
        return chart.draw(self, centiles, level, points, xlabel or self.age, ylabel or self.y)

    def report(
        self,
        path: FilePath,
        ages: Sequence[float] | None = None,
        centiles: Sequence[float] = CENTILES,
        *,
        xlabel: str | None = None,
        ylabel: str | None = None,
    ) -> None:
        """Write one self-contained HTML page: chart, model choice, checks, tables and methods.

        It shows the measurements as points and lists the rows left out. The report of a loaded
        reference has neither, nor the checks. The arguments are those of `table` and `plot`.
        """
        from .report import write_report

        write_report(self, path, ages, centiles, self.plot(centiles, xlabel=xlabel, ylabel=ylabel))

    def methods(self) -> str:
        """Return a paragraph for the methods section of a paper."""
        return publishing.methods(self)

    def summary(self) -> Summary:
        """Describe each group's model and why it was chosen."""
        used = sum(fit.nobs for fit in self.fits.values())
        causes = "; ".join(f"{n:,} with {why}" for why, n in self.method.left_out.items())
        facts = {"Observations": f"{used:,}", "Left out": causes or "none"}
        models = self.models().astype({"group": str}).round(2)
        tables = {f"Models, by GAIC({self.method.c:g})": models.astype(str).replace("nan", "")}
        for group, curves in self.curves.items():
            shown = curves.choices[["step", "candidate", "edf", "delta", "note"]]
            tables[f"Models tried for {group}"] = shown
        return Summary.of(
            f"Growth reference of {self.y} by {self.age}", facts, tables, self.notes()
        )

    def notes(self) -> list[str]:
        """Return the cautions of the chosen models, and the parameters that are at a boundary."""
        return [
            f"{group}: {note}" if self.by else note
            for group, fit in self.fits.items()
            for note in (*fit.cautions, *(f"{boundary}." for boundary in fit.boundaries))
        ]

    def _intervals(
        self, new: Data, reading: Reading, lines: Mapping[str, float], level: float
    ) -> pd.DataFrame:
        names = [name + end for name in lines for end in ("", "_lower", "_upper")]
        z = np.array(list(lines.values()))
        return self._apply(new, reading, names, lambda own, who: own.intervals(who, z, level))

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    def __repr__(self) -> str:
        models = ", ".join(f"{group}: {fit.family.name}" for group, fit in self.fits.items())
        used = count(sum(fit.nobs for fit in self.fits.values()), "row")
        return f"<GrowthReference of {self.y} by {self.age} ({models}), from {used}>"

"""The left-hand side of a formula: plain values, successes out of trials, or censored values."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from gamlss_py.errors import DataError, FormulaError, some
from gamlss_py.smoothers.rows import Floats

from .evaluation import Evaluator, check_functions, invoke, require_finite
from .expressions import Call, Column, Constant, Node, columns_in
from .labels import Labels, Level
from .table import Table
from .transforms import Learnt


@dataclass(frozen=True, eq=False)
class Outcome:
    """The response of some rows.

    Attributes
    ----------
    y
        The values. In a censored row, a value in or at the end of its interval.
    bounds
        Shape (2, rows): the interval that holds each value, or None if no row is censored.
    known
        Further values that the family needs, such as ``trials``.
    """

    y: Floats
    bounds: Floats | None = None
    known: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def between(cls, lower: Floats, upper: Floats) -> "Outcome":
        """Describe values that are known only to lie in intervals, which may be points."""
        low = np.where(np.isfinite(lower), lower, upper)
        high = np.where(np.isfinite(upper), upper, lower)
        y = np.where(low == high, low, low / 2 + high / 2)
        return cls(y, np.array([lower, upper]) if (lower < upper).any() else None)

    @property
    def censored(self) -> Floats:
        """Which rows are censored."""
        return np.zeros(len(self.y), bool) if self.bounds is None else np.less(*self.bounds)

    def take(self, rows: Floats | slice) -> "Outcome":
        """Keep some rows."""
        bounds = None if self.bounds is None else self.bounds[:, rows]
        return Outcome(self.y[rows], bounds, {k: v[rows] for k, v in self.known.items()})


def _censored(
    read: Evaluator, y: Node, left: Node | None = None, right: Node | None = None
) -> Outcome:
    """``censored(y, left=0.5)``: values at or beyond a limit are known only to be there."""
    if left is None and right is None:
        raise ValueError("it needs a limit, as in censored(y, left=0.5)")
    values = read.numbers(y)
    low, high = (np.nan if limit is None else read.numbers(limit) for limit in (left, right))
    if np.any(low >= high):
        raise ValueError("the left limit must be below the right one")
    below, above = values <= low, values >= high
    lower = np.where(below, -np.inf, np.where(above, high, values))
    return Outcome.between(lower, np.where(above, np.inf, np.where(below, low, values)))


def _interval(read: Evaluator, lower: Node, upper: Node) -> Outcome:
    """``interval(lower, upper)``: a missing or infinite end is open."""
    low, high = (
        np.where(read.table.missing(columns_in(end)), open_end, read.numbers(end))
        for end, open_end in ((lower, -np.inf), (upper, np.inf))
    )
    if (reversed_ := low > high).any():
        raise DataError(
            f"{lower} is above {upper} in {read.table.where(reversed_)}. Put the lower end first."
        )
    return Outcome.between(low, high)


def _survival(read: Evaluator, time: Node, event: Node) -> Outcome:
    """``Surv(time, event)``: where the event was not seen, it comes after that time."""
    times, seen = read.numbers(time), read.numbers(event)
    if (odd := (seen != 0) & (seen != 1)).any():
        raise DataError(
            f"{event} must be 1 (the event was seen) or 0 (censored), but is {seen[odd][0]:g} in "
            f"{read.table.where(odd)}. Write a comparison instead, such as {event} == 2."
        )
    return Outcome.between(times, np.where(seen == 1, times, np.inf))


def _successes(read: Evaluator, successes: Node, failures: Node) -> Outcome:
    """``cbind(successes, failures)``, as in R."""
    return Outcome(read.numbers(successes))


_FORMS: dict[str, Callable[..., Outcome]] = {
    "censored": _censored,
    "interval": _interval,
    "Surv": _survival,
    "cbind": _successes,
}


@dataclass
class Response:
    """How to read the response from a table.

    Attributes
    ----------
    node
        The expression.
    trials
        The number of trials, for a binomial family.
    levels
        The names of failure and success, if the response is a two-level factor.
    """

    node: Node
    trials: Node | None = None
    levels: tuple[Level, ...] | None = None
    learnt: dict[Node, Learnt] = field(default_factory=dict)

    @classmethod
    def parse(cls, node: Node | None, binomial: bool = False, trials: object = None) -> "Response":
        """Check the left-hand side of a formula, and the ``trials`` option that goes with it."""
        if node is None or not columns_in(node):
            raise FormulaError("The formula needs a response before '~', as in 'bmi ~ pb(age)'.")
        response = cls(node)
        for part in response._parts:
            check_functions(part, tuple(_FORMS))
        paired = response.form == "cbind"
        if not binomial and (paired or trials is not None):
            raise FormulaError("Only binomial families, such as BI and BB, take trials or cbind().")
        if trials is not None and (paired or not isinstance(trials, str | int | np.integer)):
            raise FormulaError("trials must be a column's name or a whole number, without cbind().")
        if isinstance(node, Call) and paired and len(node.arguments) == 2:
            response.trials = Call("+", node.arguments, (), f"the trials of {node}")
        elif binomial:
            number = Constant(int(trials) if isinstance(trials, int | np.integer) else 1)
            response.trials = Column(trials) if isinstance(trials, str) else number
        return response

    @property
    def form(self) -> str:
        """The name of the function that marks censoring or trials, or ""."""
        function = self.node.function if isinstance(self.node, Call) else ""
        return function if function in _FORMS else ""

    @property
    def _parts(self) -> tuple[Node, ...]:
        if isinstance(self.node, Call) and self.form:
            return (*self.node.arguments, *dict(self.node.options).values())
        return (self.node,)

    @property
    def columns(self) -> list[str]:
        """The columns that it uses, with those of the trials."""
        return list(dict.fromkeys([*columns_in(self.node), *self.known_columns]))

    @property
    def known_columns(self) -> list[str]:
        """The columns that give the trials."""
        return columns_in(self.trials) if self.trials else []

    def __str__(self) -> str:
        return str(self._parts[0] if self.form in ("censored", "Surv") else self.node)

    def missing(self, table: Table) -> Floats:
        """Tell which rows have no response. A missing limit or end of an interval is open."""
        if self.form == "interval":
            return np.logical_and.reduce([table.missing(columns_in(end)) for end in self._parts])
        return table.missing(
            columns_in(self._parts[0]) if self.form == "censored" else self.columns
        )

    def learn(self, table: Table, weights: Floats) -> Outcome:
        """Read the training rows."""
        evaluator = Evaluator(table, self.learnt, weights)
        if (
            self.trials
            and not self.form
            and isinstance(value := evaluator.value(self.node), Labels)
        ):
            self.levels = self._two_levels(value.occurring().levels)
        outcome = self._read(evaluator)
        require_finite(outcome.y, self.node, table)
        return outcome

    def read(self, table: Table) -> Outcome:
        """Read new rows."""
        return self._read(Evaluator(table, self.learnt))

    def known(self, table: Table) -> dict[str, Floats]:
        """Read the trials alone."""
        return {"trials": Evaluator(table, self.learnt).numbers(self.trials)} if self.trials else {}

    def _read(self, evaluator: Evaluator) -> Outcome:
        if isinstance(self.node, Call) and self.form:
            arguments, options = self.node.arguments, dict(self.node.options)
            with np.errstate(invalid="ignore"):
                outcome = invoke(_FORMS[self.form], self.node, evaluator, *arguments, **options)
        elif self.levels:
            codes = evaluator.labels(self.node).recoded(self.levels).codes
            outcome = Outcome(np.where(codes < 0, np.nan, codes))
        else:
            outcome = Outcome(np.array(evaluator.numbers(self.node)))
        return replace(outcome, known=self.known(evaluator.table))

    def _two_levels(self, levels: tuple[Level, ...]) -> tuple[Level, ...] | None:
        if self.trials != Constant(1):
            return None
        if len(levels) != 2:
            raise DataError(
                f"A yes-or-no response needs two levels, but {self.node} has {len(levels)}: "
                f"{some([repr(level) for level in levels])}. To model one of them, write "
                f"({self.node} == {levels[-1]!r}) ~ ..."
            )
        return levels

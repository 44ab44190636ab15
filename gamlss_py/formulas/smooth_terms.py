"""Smooth terms: their options, and the block of basis columns that each one brings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gamlss_py import smoothers
from gamlss_py.errors import FormulaError
from gamlss_py.smoothers.basis import Basis, By, Curve
from gamlss_py.smoothers.rows import Floats, Rows
from gamlss_py.smoothers.smoothness import Rule

from .evaluation import constant, invoke
from .expressions import Call, Node, columns_in
from .variables import Values, Variables, as_group, as_numeric

_RULE_OPTIONS = ("df", "lambda", "lam", "lambda_", "method", "c", "k")


@dataclass(frozen=True)
class SmoothTerm:
    """A term such as ``pb(age, by=sex, df=3)``.

    Attributes
    ----------
    call
        The term without the options that choose its smoothness.
    """

    call: Call
    covariates: tuple[Node, ...]
    by: Node | None
    rule: Rule

    @classmethod
    def parse(cls, call: Call) -> "SmoothTerm":
        """Sort a call's arguments into covariates, ``by`` and the rule for smoothness."""
        kind, options = smoothers.registered()[call.function], dict(call.options)
        given = {name: constant(options.pop(name)) for name in _RULE_OPTIONS if name in options}
        arguments = list(call.arguments)
        if kind.default_df and len(arguments) == 2 and not columns_in(arguments[1]):
            given["df"] = constant(arguments.pop())
        if not arguments or not all(map(columns_in, arguments)):
            raise FormulaError(f"{call} takes covariates first, then named options such as df=3.")
        plain = replace(call, arguments=tuple(arguments), options=tuple(options.items()))
        covariates = [as_numeric(argument) for argument in arguments]
        by = options.get("by")
        if kind.grouped:
            covariates = [
                as_group(arguments[0]),
                *covariates[1:],
                *([as_numeric(by)] if by else []),
            ]
            by = None
        return cls(plain, tuple(covariates), by, _rule(call, given, kind.default_df))

    @property
    def key(self) -> tuple[Call, bool]:
        """Equal for terms that share a basis. One with a fixed smoothness keeps the plain basis."""
        return self.call, self.rule.kind in ("df", "lambda")

    @property
    def variables(self) -> tuple[Node, ...]:
        """The covariates, then the ``by`` variable if there is one."""
        return (*self.covariates, *([self.by] if self.by else []))

    def learn(self, variables: Variables, values: Values, weights: Floats) -> "SmoothBlock":
        """Build the term's basis from the training rows."""
        for variable in self.variables:
            if values[variable].ndim > 1:
                raise FormulaError(f"In {self.call}, {variable} gives several columns, not one.")
        options = {name: constant(value) for name, value in self.call.options if name != "by"}
        covariates = [values[covariate] for covariate in self.covariates]
        kind = smoothers.registered()[self.call.function]
        basis = invoke(kind, self.call, *covariates, **{**options, "weights": weights})
        if self.by:
            levels = variables.levels[self.by]
            basis = By(basis, None if levels is None else len(levels))
        return SmoothBlock(basis, self.variables)

    def check_rule(self, curve: Curve) -> None:
        """Refuse degrees of freedom that the basis cannot have."""
        if self.rule.kind != "df":
            return
        if len(curve.diagonals) > 1:
            raise FormulaError(
                f"{self.call} has several penalties, so df cannot set them. Drop df."
            )
        if self.rule.value > (most := curve.penalised.shape[1]):
            raise FormulaError(
                f"{self.call} can have at most {most} degrees of freedom. Lower df, or raise inter."
            )

    def labels(self, variables: Variables) -> list[str]:
        """Name each of the term's curves."""
        levels = variables.levels[self.by] if self.by else None
        return [f"{self.call}[{level}]" for level in levels] if levels else [str(self.call)]


@dataclass(frozen=True, eq=False)
class SmoothBlock:
    """A basis, and the variables to evaluate it at."""

    basis: Basis
    variables: tuple[Node, ...]

    @property
    def size(self) -> int:
        """The number of columns."""
        return self.basis.size

    @property
    def factor(self) -> Node | None:
        """The factor, if the block is a random effect."""
        return self.variables[0] if self.basis.grouped else None

    @cached_property
    def curves(self) -> Sequence[Curve]:
        """The basis's curves."""
        return self.basis.curves()

    def rows(self, values: Values, count: int) -> Rows:
        """Return the basis columns."""
        return Rows.of(self.basis.rows(*(values[variable] for variable in self.variables)))


def _rule(call: Call, given: dict[str, Any], default_df: float | None) -> Rule:
    method = str(given.pop("method", "GAIC" if "c" in given else "")).upper()
    for name, value in given.items():
        if not isinstance(value, int | float) or not 0 <= value < np.inf:
            raise FormulaError(f"In {call}, {name} must be a number, 0 or more, not {value!r}.")
    if method not in ("", "REML", "ML", "GAIC"):
        raise FormulaError(f"In {call}, method must be 'REML' or 'GAIC', not {method!r}.")
    if "k" in given and method != "GAIC":
        raise FormulaError(
            f"In {call}, k is the penalty of method='GAIC'. For the size of the basis use inter=, "
            "and for a fixed smoothness df=."
        )
    if len(given) > 1 or (method and set(given) - {"c", "k"}):
        raise FormulaError(f"{call} sets its smoothness twice. Keep one of df, lambda and method.")
    if method == "GAIC":
        return Rule("gaic", next(iter(given.values()), 2.0))
    if given:
        ((name, value),) = given.items()
        return Rule("df" if name == "df" else "lambda", value)
    return Rule("df", default_df) if default_df and not method else Rule()

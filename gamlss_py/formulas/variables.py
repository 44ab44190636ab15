"""The variables of a model: what kind each is, so that new rows are read as the old ones were."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import numpy as np

from gamlss_py.distributions.names import suggest
from gamlss_py.errors import DataError, FormulaError
from gamlss_py.smoothers.rows import Floats

from .evaluation import Evaluator, require_finite
from .expressions import Call, Column, Node, columns_in
from .labels import Labels, Level
from .table import Table
from .transforms import Learnt

Values = dict[Node, Floats]
"""Each variable's numbers, or for a factor its codes."""


def as_group(node: Node) -> Node:
    """Return the variable that reads an expression as the levels of a random effect."""
    return Call("re", (node,), (), str(node))


def as_numeric(node: Node) -> Node:
    """Return the variable that reads an expression as numbers, whatever it holds."""
    return Call("as.numeric", (node,), (), str(node))


def bare(node: Node) -> Node:
    """Undo `as_group` or `as_numeric`."""
    wrapped = isinstance(node, Call) and node.function in ("re", "as.numeric")
    return node.arguments[0] if isinstance(node, Call) and wrapped else node


@dataclass
class Variables:
    """What was learnt about each variable.

    Attributes
    ----------
    levels
        For each variable, its levels, or None if it is numeric.
    learnt
        The state of functions such as ``poly``.
    """

    levels: dict[Node, tuple[Level, ...] | None] = field(default_factory=dict)
    learnt: dict[Node, Learnt] = field(default_factory=dict)

    def learn(self, nodes: Iterable[Node], table: Table, weights: Floats) -> Values:
        """Evaluate variables on the training rows."""
        evaluator, values = Evaluator(table, self.learnt, weights), {}
        for node in dict.fromkeys(nodes):
            value = evaluator.value(node)
            if isinstance(value, Labels):
                require_finite(np.where(value.codes < 0, np.nan, 0), node, table)
                labels = value.occurring()
                self.levels[node], values[node] = labels.levels, labels.codes
            else:
                self.levels[node], values[node] = None, _numbers(evaluator, node, value)
                require_finite(values[node], bare(node), table)
        return values

    def evaluate(self, table: Table, groups: Collection[Node], population: bool) -> Values:
        """Evaluate the variables on new rows, giving NaN where an expression is undefined.

        With `population`, the `groups` of random effects are not read, and have no level.
        """
        evaluator, values = Evaluator(table, self.learnt), {}
        for node, levels in self.levels.items():
            if population and node in groups:
                values[node] = np.full(len(table), -1)
            elif levels is not None:
                values[node] = _match(evaluator.labels(node), levels, node, table, node in groups)
            elif isinstance(node, Column):
                values[node] = evaluator.numbers(node)
            else:
                values[node] = _numbers(evaluator, node, evaluator.value(node))
        return values


def _numbers(evaluator: Evaluator, node: Node, value: object) -> Floats:
    if isinstance(value, np.ndarray) and value.ndim:
        return value
    if isinstance(value, Labels) or not columns_in(node):
        return evaluator.numbers(node)
    raise FormulaError(f"{node} does not give a number for each row.")


def _match(
    labels: Labels, levels: tuple[Level, ...], node: Node, table: Table, is_group: bool
) -> Floats:
    codes = labels.recoded(levels).codes
    if (unseen := (codes < 0) & (labels.codes >= 0)).any():
        level = labels.levels[labels.codes[unseen.argmax()]]
        remedy = suggest(str(level), map(str, levels))
        if is_group:
            remedy += " For a new level, pass population=True, or estimate it with adapt()."
        raise DataError(
            f"{node} has the category {level!r} in "
            f"{table.where(labels.codes == labels.codes[unseen.argmax()])}, "
            f"which the fit did not see. {remedy}"
        )
    return codes

"""A model's formulas, read together."""

from collections.abc import Mapping, Sequence

from gamlss_py.distributions.names import suggest
from gamlss_py.errors import FormulaError

from .response import Response
from .sample import Weighting
from .table import Data, column_names
from .terms import Terms, parse_terms, split_formula


def read_formulas(
    texts: Mapping[str, str],
    data: Data,
    weighting: Weighting,
    binomial: bool = False,
    trials: object = None,
) -> tuple[Response, dict[str, Terms]]:
    """Parse a formula for each predictor. The first one names the response."""
    sides = {name: split_formula(text) for name, text in texts.items()}
    response = Response.parse(next(iter(sides.values()))[0], binomial, trials)
    for name, (left, _) in sides.items():
        if left not in (None, response.node):
            raise FormulaError(f"The formula for {name} has its own response, {left}. Remove that.")
    taken = {*response.columns, *weighting.columns}
    others = [name for name in column_names(data) if name not in taken]
    return response, {name: parse_terms(right, others) for name, (_, right) in sides.items()}


def option_hint(name: str, options: Sequence[str]) -> str:
    """Say what to write in place of an unknown option. The weighting options are always known."""
    if name == "weights":
        return "Say what they mean: freq_weights count rows; survey_weights are sampling weights."
    if name == "offset":
        return "Put it in the formula, as in 'y ~ x + offset(log(years))'."
    return suggest(name, [*options, *vars(Weighting())])

"""Simulated regressions in any family."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

import gamlss_py as gp


@dataclass(frozen=True)
class Simulated:
    """Rows, the arguments that fit the model they came from, and its deviance on them."""

    data: pd.DataFrame
    options: dict[str, str]
    true_deviance: float


def regression(
    name: str, typical: Mapping[str, float], rows: int, rng: np.random.Generator, scale: float = 1.0
) -> Simulated:
    """Let the first two parameters drift with x around typical values, and draw y.

    A continuous response without an upper end is then multiplied by `scale`.
    """
    family = gp.distributions.family(name)
    x, values = rng.uniform(-1, 1, rows), dict(typical)
    for parameter, link in zip(family.parameters[:2], family.links, strict=False):
        centre = link.forward(typical[parameter.name])
        values[parameter.name] = link.inverse(centre + 0.2 * (centre if link.has_units else 1) * x)
    truth = family(**values)
    y = truth.rvs(random_state=rng)
    deviance = -2 * truth.logpdf(y).sum()
    if not family.support.discrete and np.isinf(family.support.upper):
        deviance += 2 * np.log(scale) * np.count_nonzero(y)
        y = y * scale
    data = pd.DataFrame({"y": y, "x": x})
    options = dict.fromkeys(family.parameter_names[1:2], "x")
    if "trials" in typical:
        data["trials"], options["trials"] = typical["trials"], "trials"
    return Simulated(data, options, float(deviance))

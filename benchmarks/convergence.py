"""Fit simulated data in every family, and count the fits that fail.

Run ``python -m benchmarks.convergence`` from the root of the repository.
"""

import argparse
import itertools
import warnings
from collections import Counter

import numpy as np

import gamlss_py as gp
from tests.distributions.examples import EXAMPLES

from .simulate import regression

SIZES = (100, 500, 3000)
SCALES = (1e-6, 1.0, 1e6)


def outcome(name: str, case: int, rows: int, scale: float, seed: int) -> tuple[str, str]:
    """Fit one simulated data set; return how that went, and the details."""
    rng = np.random.default_rng([seed, case, rows, SCALES.index(scale), *name.encode()])
    simulated = regression(name, EXAMPLES[name][case], rows, rng, scale)
    try:
        with warnings.catch_warnings(action="ignore", category=gp.FitWarning):
            fit = gp.gamlss("y ~ x", simulated.data, name, **simulated.options)
    except gp.DataError as error:
        return "refused", str(error)
    if not fit.converged:
        return "not converged", fit.alarm
    if (excess := fit.deviance - simulated.true_deviance) > 0:
        return "converged above the true deviance", f"by {excess:.3f}"
    return "converged at a boundary" if fit.boundaries else "converged", ""


def main() -> None:
    """Run the simulation."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=list(EXAMPLES))
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    arguments, tally = parser.parse_args(), Counter[str]()
    for name in arguments.families:
        cases = range(len(EXAMPLES[name]))
        for setting in itertools.product(cases, SIZES, SCALES, arguments.seeds):
            verdict, details = outcome(name, *setting)
            tally[verdict] += 1
            if details:
                print(name, *setting, verdict, details[:100], flush=True)
    for verdict, number in tally.most_common():
        print(f"{number:6,} {number / tally.total():7.2%}  {verdict}")


if __name__ == "__main__":
    main()

"""What every saved fit has, and the saved GAMLSS."""

from collections.abc import Mapping
from dataclasses import dataclass

from gamlss_py.distributions import Family
from gamlss_py.engine.specification import Solution, Specification
from gamlss_py.formulas.design import Design
from gamlss_py.formulas.expressions import Column, Constant
from gamlss_py.formulas.reading import read_formulas
from gamlss_py.formulas.response import Response
from gamlss_py.formulas.terms import Terms
from gamlss_py.results.fit import Fit
from gamlss_py.results.gamlss_fit import GamlssFit

from .designs import read_design, write_design
from .estimates import read_estimate, write_estimate
from .expressions import read_learnt, write_learnt
from .families import read_family, write_family
from .samples import CountedSample, write_covariates, write_sample
from .values import Json


def write_common(fit: Fit, formulas: Mapping[str, str]) -> Json:
    """Write the formulas, the response, the design and the counts of any fit."""
    trials, levels = fit.response.trials, fit.response.levels
    given = trials.name if isinstance(trials, Column) else None
    return {
        "formulas": [list(pair) for pair in formulas.items()],
        "response": {
            "trials": trials.value if isinstance(trials, Constant) else given,
            "levels": levels and list(levels),
            "learnt": write_learnt(fit.response.learnt),
        },
        "sample": write_sample(fit.sample),
        "covariates": write_covariates(fit.covariates),
        "design": write_design(fit.design),
    }


@dataclass(frozen=True)
class Common:
    """What `write_common` wrote. `unlearnt` is the response before it met any data."""

    formulas: dict[str, str]
    terms: dict[str, Terms]
    unlearnt: Response
    response: Response
    sample: CountedSample
    design: Design

    @classmethod
    def read(cls, saved: Json, binomial: bool = False) -> "Common":
        """Read it, parsing the formulas as if they had just been typed."""
        design = read_design(saved["design"])
        sample = CountedSample(saved["sample"], saved["covariates"])
        formulas, own = dict(saved["formulas"]), saved["response"]
        columns = dict.fromkeys(design.columns)
        plain, terms = read_formulas(formulas, columns, sample.weighting, binomial, own["trials"])
        levels = tuple(own["levels"]) if own["levels"] else None
        response = Response(plain.node, plain.trials, levels, read_learnt(own["learnt"]))
        return cls(formulas, terms, plain, response, sample, design)


def write_gamlss(fit: GamlssFit, family: Json | None = None) -> Json:
    """Write a GAMLSS. A linear model brings its `family` already written."""
    specification = fit.specification
    return {
        "family": family or write_family(fit.family),
        "robust": bool(specification.robust),
        "method": specification.method,
        "cautions": list(fit.cautions),
        **write_common(fit, specification.formulas),
        "estimate": write_estimate(fit.estimate, fit.uncertainty),
    }


def read_gamlss(saved: Json, family: Family | None = None) -> GamlssFit:
    """Undo `write_gamlss`."""
    family = family or read_family(saved["family"])
    common = Common.read(saved, "trials" in family.known)
    estimate, uncertainty = read_estimate(saved["estimate"], common.design)
    specification = Specification(
        family,
        common.formulas,
        common.unlearnt,
        common.terms,
        common.sample.weighting,
        saved["robust"],
        saved["method"],
    )
    # The alarm itself is not saved, since it can name rows.
    alarm = "" if estimate.converged else f"The fit has not converged: {estimate.status.value}."
    cautions = tuple(saved["cautions"])
    solution = Solution(common.response, common.sample, estimate, uncertainty, alarm, cautions)
    return GamlssFit(specification, solution)

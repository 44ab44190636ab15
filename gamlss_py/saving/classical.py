"""Saved linear and generalised linear models."""

from gamlss_py.classical import ClassicalFit
from gamlss_py.classical.families import BoxCoxNormal, QuasiPoisson, SquareRootNormal
from gamlss_py.classical.specification import ClassicalSolution, ClassicalSpecification
from gamlss_py.distributions import Family

from .families import read_family, write_family
from .fits import read_gamlss, write_gamlss
from .values import Json, write_number


def write_classical(fit: ClassicalFit) -> Json:
    """Write the result of `lm` or `glm`."""
    return write_gamlss(fit, _write_family(fit.family)) | {
        "dispersion": write_number(fit.dispersion),
        "residual_deviance": write_number(fit.residual_deviance),
        "r_squared": write_number(fit.r_squared),
        "no_likelihood": fit.no_likelihood,
    }


def read_classical(saved: Json) -> ClassicalFit:
    """Undo `write_classical`."""
    plain = read_gamlss(saved, _read_family(saved["family"]))
    solution = ClassicalSolution(
        **vars(plain.solution),
        family=plain.family,
        dispersion=float(saved["dispersion"]),
        residual_deviance=float(saved["residual_deviance"]),
        r_squared=float(saved["r_squared"]),
        no_likelihood=saved["no_likelihood"],
    )
    return ClassicalFit(ClassicalSpecification(**vars(plain.specification)), solution)


def _write_family(family: Family) -> Json:
    if isinstance(family, BoxCoxNormal):
        return {"special": "boxcox", "power": float(family.power), "unit": float(family.unit)}
    if isinstance(family, SquareRootNormal):
        return {"special": "sqrt"}
    if isinstance(family, QuasiPoisson):
        return {"special": "quasipoisson", "link": family.links[0].name}
    return write_family(family)


def _read_family(saved: Json) -> Family:
    match saved.get("special"):
        case "boxcox":
            return BoxCoxNormal(saved["power"], saved["unit"])
        case "sqrt":
            return SquareRootNormal()
        case "quasipoisson":
            return QuasiPoisson().with_links({"mu": saved["link"]})
    return read_family(saved)

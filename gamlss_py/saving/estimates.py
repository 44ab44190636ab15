"""Coefficients, and their uncertainty."""

import numpy as np

from gamlss_py.engine.boundaries import Boundary
from gamlss_py.engine.climb import Status
from gamlss_py.engine.estimate import Estimate
from gamlss_py.engine.uncertainty import Uncertainty, Wobble
from gamlss_py.formulas.design import Design

from .values import Json, read_array, write_array, write_number

_STATUSES = {
    "converged": Status.CONVERGED,
    "stalled": Status.STALLED,
    "exhausted": Status.EXHAUSTED,
    "unbounded": Status.UNBOUNDED,
}


def write_estimate(estimate: Estimate, reported: Uncertainty) -> Json:
    """Write an estimate, with the uncertainty that its intervals use."""
    own, model = _write_uncertainty(reported), _write_uncertainty(estimate.uncertainty)
    return {
        "status": next(name for name, status in _STATUSES.items() if status is estimate.status),
        "loglik": write_number(estimate.loglik),
        "coefficients": write_array(estimate.coefficients),
        "edf": write_array(estimate.freedom),
        "log_lambda": write_array(estimate.log_lambda),
        "restraint": write_array(np.broadcast_to(estimate.restraint, estimate.design.size)),
        "units": write_array(estimate.units),
        "anchors": write_array(estimate.anchors),
        "boundaries": [
            [b.parameter, write_number(b.limit), b.meaning, b.rows, b.of]
            for b in estimate.boundaries
        ],
        "uncertainty": own,
        "model_uncertainty": None if model == own else model,
    }


def read_estimate(saved: Json, design: Design) -> tuple[Estimate, Uncertainty]:
    """Undo `write_estimate`."""
    reported, model = _read_uncertainty(saved["uncertainty"], design), saved["model_uncertainty"]
    estimate = Estimate(
        design=design,
        coefficients=read_array(saved["coefficients"], design.size),
        log_lambda=read_array(saved["log_lambda"], len(design.rules)),
        restraint=read_array(saved["restraint"], design.size),
        units=read_array(saved["units"], len(design.names)),
        anchors=read_array(saved["anchors"], len(design.names)),
        loglik=float(saved["loglik"]),
        freedom=read_array(saved["edf"], design.size),
        uncertainty=_read_uncertainty(model, design) if model else reported,
        boundaries=tuple(
            Boundary(parameter, float(limit), meaning, rows, of)
            for parameter, limit, meaning, rows, of in saved["boundaries"]
        ),
        status=_STATUSES[saved["status"]],
        passes=0,
    )
    return estimate, reported


def _write_uncertainty(uncertainty: Uncertainty) -> Json:
    extra = uncertainty.extra_for_bands
    return {
        "extra_for_bands": None if extra is None else write_array(extra),
        "covariance": write_array(uncertainty.covariance),
        "flat": write_array(uncertainty.flat),
        "pull": write_array(uncertainty.pull),
        "within": write_array(uncertainty.within),
        "wobbles": [[write_array(w.change), int(w.levels)] for w in uncertainty.wobble],
        "degrees_of_freedom": write_number(uncertainty.degrees_of_freedom),
    }


def _read_uncertainty(saved: Json, design: Design) -> Uncertainty:
    square = design.dense_size, design.dense_size
    return Uncertainty(
        read_array(saved["covariance"], *square),
        read_array(saved["flat"]),
        read_array(saved["pull"]),
        read_array(saved["within"]),
        tuple(Wobble(read_array(change, *square), levels) for change, levels in saved["wobbles"]),
        float(saved["degrees_of_freedom"]),
        saved["extra_for_bands"] and read_array(saved["extra_for_bands"], *square),
    )

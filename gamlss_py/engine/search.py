"""The search for the highest maximum: through cusps and edges, and from several starts."""

import itertools
from collections.abc import Iterator

import numpy as np

from gamlss_py.smoothers.smoothness import Smoothness

from .climb import TOLERANCE, Climb, Method, Status
from .problem import Point, Problem
from .start import Starts

_SOFTNESSES = (1e-1, 3e-2, 1e-2, 3e-3, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8)
_PATIENCE = 5
# A likelihood often has several peaks with so few rows, or so large an error in a shape parameter.
_FEW = 2_000
_VAGUE = 0.25
# The prior standard deviations, tried in turn, for smooths that leave the likelihood no maximum.
_RESTRAINTS = (1.0, 0.3, 0.1)


def finish(climb: Climb, tolerance: float = TOLERANCE) -> Climb:
    """Run a climb to its end. If it snags on a cusp or an edge, approach that gradually."""
    if not climb.problem.is_rough:
        climb.run(tolerance)
    elif climb.run(tolerance, _PATIENCE) in (Status.STALLED, Status.EXHAUSTED):
        _approach(climb)
    return climb


def _approach(climb: Climb) -> None:
    previous = -np.inf
    for softness in _SOFTNESSES:
        earlier = climb.point, climb.softness, climb.status
        climb.soften(softness)
        if climb.run(tolerance=1e-6) is Status.UNBOUNDED:
            return
        if (
            climb.status is not Status.CONVERGED
            and softness < 1e-4
            and earlier[2] is Status.CONVERGED
        ):
            # Rounding error now hides the peak, which the last stage had all but reached.
            climb.point, climb.softness, climb.status = earlier
            return
        if climb.status is Status.CONVERGED and abs(climb.objective - previous) < 1e-3:
            return
        previous = climb.objective


def search(starts: Starts, method: Method) -> Climb:
    """Climb from the usual start, and from others if the result leaves room for doubt."""

    def from_scratch(point: Point, eager: bool = False, restraint: float = np.inf) -> Climb:
        climb = Climb(starts.problem, point, starts.smoothness(point, restraint), method)
        climb.eager_rounds *= eager
        return finish(climb)

    first = starts.first()
    best = from_scratch(first, eager=True)
    if not best.converged and best.smoothness.is_adaptive:
        best = max(best, from_scratch(first), key=_merit)
    if best.converged and not _is_doubtful(best):
        return best
    for point in starts.others():
        best = (
            _challenge(best, point)
            if best.converged
            else max(best, from_scratch(point), key=_merit)
        )
    for point in _neighbours(best):
        best = _challenge(best, point)
    for restraint in _RESTRAINTS if starts.restrainable.any() else ():
        if not best.converged and (restrained := from_scratch(first, True, restraint)).converged:
            return restrained
    return best


def resume(
    problem: Problem, point: Point, smoothness: Smoothness, method: Method = "mixed"
) -> Climb:
    """Climb from an earlier solution."""
    return finish(Climb(problem, point, smoothness.restarted(), method))


def _merit(climb: Climb) -> tuple[bool, bool, float]:
    return climb.converged, climb.status is Status.UNBOUNDED, climb.objective


def _height(climb: Climb) -> float:
    """Return the objective without any softening."""
    exact = climb.problem.at(climb.point.coefficients) if climb.softness else climb.point
    return climb.objective + (exact or climb.point).sums.value - climb.point.sums.value


def _challenge(best: Climb, point: Point) -> Climb:
    """Climb from another start at the same smoothness, where the two heights can be compared."""
    rival = Climb(best.problem, point, best.smoothness, "mixed", adapting=False)
    rival.origin = best.origin
    if not finish(rival, tolerance=1e-3).converged or _height(rival) < _height(best) + 1e-3:
        return best
    rival.smoothness = best.smoothness.restarted()
    rival.adapting = rival.smoothness.is_adaptive
    if rival.softness:
        rival.run(tolerance=1e-6)
    else:
        finish(rival)
    return rival if rival.converged else best


def _is_doubtful(climb: Climb) -> bool:
    problem, model = climb.problem, climb.model()
    if len(problem.units) == 1:
        return False
    if not model.undamped or problem.weights.sum() <= _FEW:
        return True
    variances = model.undamped[0].variances * problem.metric
    spans = (problem.design.linear(k)[1] for k in range(1, len(problem.units)))
    return any(variances[span].sum() > _VAGUE**2 for span in spans)


def _neighbours(climb: Climb) -> Iterator[Point]:
    """Yield points well to either side of a peak, along the ridges that leave it most gently."""
    problem, design = climb.problem, climb.problem.design
    if not climb.converged or len(problem.units) < 3 or design.smooths:
        return
    scale = np.sqrt(problem.metric)
    _, errors, axes = np.linalg.svd(climb.model().definite(0.0)[0].inverse_root * scale)
    for error, axis in itertools.islice(
        zip(errors[errors < 30], axes[errors < 30], strict=True), 2
    ):
        for sign in (1, -1):
            shift = sign * np.clip(4 * error, 1.5, 4) * axis / scale
            if point := problem.at(climb.point.coefficients + shift):
                yield point

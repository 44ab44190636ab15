"""The search for the highest maximum: through cusps and edges, and from several starts."""

import numpy as np

from gamlss_py.smoothers.smoothness import Smoothness

from .climb import Climb, Method, Status
from .problem import Point, Problem
from .start import Starts

_SOFTNESSES = 10.0 ** -np.arange(1, 10)
_PATIENCE = 5
# Where a shape parameter's error is larger than this, the likelihood often has several peaks.
_VAGUE = 0.25


def finish(climb: Climb) -> Climb:
    """Run a climb to its end. If it snags on a cusp or an edge, approach that gradually."""
    if not climb.problem.is_rough:
        climb.run()
    elif climb.run(patience=_PATIENCE) in (Status.STALLED, Status.EXHAUSTED):
        _approach(climb)
    return climb


def _approach(climb: Climb) -> None:
    previous = -np.inf
    for softness in _SOFTNESSES:
        climb.soften(softness)
        if climb.run(tolerance=1e-6) is Status.UNBOUNDED:
            return
        if climb.status is Status.CONVERGED and abs(climb.objective - previous) < 1e-4:
            return
        previous = climb.objective


def search(starts: Starts, method: Method) -> Climb:
    """Climb from the usual start, and from others if the result leaves room for doubt."""
    problem = starts.problem

    def from_scratch(point: Point, eager: bool) -> Climb:
        climb = Climb(problem, point, starts.smoothness(point), method)
        climb.eager_rounds *= eager
        return finish(climb)

    first = starts.first()
    best = from_scratch(first, eager=True)
    if best.status is not Status.CONVERGED and best.smoothness.is_adaptive:
        best = max(best, from_scratch(first, eager=False), key=_merit)
    if best.status is Status.CONVERGED and not _is_vague(best):
        return best
    for point in starts.others():
        if best.status is Status.CONVERGED:
            best = _challenge(best, point)
        else:
            best = max(best, from_scratch(point, eager=False), key=_merit)
    return best


def resume(
    problem: Problem, point: Point, smoothness: Smoothness, method: Method = "mixed"
) -> Climb:
    """Climb from an earlier solution."""
    return finish(Climb(problem, point, smoothness.restarted(), method))


def _merit(climb: Climb) -> tuple[bool, bool, float]:
    return climb.status is Status.CONVERGED, climb.status is Status.UNBOUNDED, climb.objective


def _challenge(best: Climb, point: Point) -> Climb:
    """Climb from another start at the same smoothness, where the two heights can be compared."""
    rival = finish(Climb(best.problem, point, best.smoothness, best.method, adapting=False))
    if rival.status is not Status.CONVERGED or rival.objective < best.objective + 1e-3:
        return best
    if not best.smoothness.is_adaptive:
        return rival
    rival.soften(0.0)
    rival = resume(best.problem, rival.point, best.smoothness, best.method)
    return rival if rival.status is Status.CONVERGED else best


def _is_vague(climb: Climb) -> bool:
    problem, model = climb.problem, climb.model()
    if len(problem.units) == 1:
        return False
    if not model.undamped or climb.softness:
        return True
    variances = model.undamped[0].variances * problem.metric
    spans = (problem.design.linear(k)[1] for k in range(1, len(problem.units)))
    return any(variances[span].sum() > _VAGUE**2 for span in spans)

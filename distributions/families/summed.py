"""Counts whose distribution function has no closed form."""

import numpy as np

from .. import numerics, tabulation
from ..arrays import Array
from ..base import Family

# Below this count, adding the probabilities one by one is quicker than a table.
_FEW = 512


class Summed(Family):
    """A family of counts with one inner peak, whose tails are sums of its probabilities."""

    def peaks(self, *theta: Array, **known: Array) -> Array:
        return self.mean(*theta, **known)

    def _run(
        self, first: Array, length: Array, theta: tuple[Array, ...], known: numerics.Known
    ) -> Array:
        """Add up `length` probabilities from `first` upwards, for each row."""
        total = np.zeros(len(first))
        for part in numerics.batches(np.arange(len(first)), int(length.max(initial=1))):
            rows, steps = np.nonzero(np.arange(length.max(initial=0)) < length[part, None])
            counts = (first[part[rows]] + steps)[:, None]
            terms = numerics.log_density_on_grid(self, counts, part[rows], theta, known)
            total[part] = np.bincount(rows, np.exp(terms[:, 0]), len(part))
        return total

    def _tail(
        self, upper: bool, y: Array, theta: tuple[Array, ...], known: numerics.Known
    ) -> Array:
        settled = y < _FEW
        tail = self._run(np.zeros(len(y)), np.where(settled, y + 1, 0), theta, known)
        # Close to 1, a sum has too few digits of what is left.
        settled &= tail < 1 - 1e-3
        tail = 1 - tail if upper else tail
        if not settled.all():
            tail[~settled] = numerics.on_rows(
                lambda y, *theta, **known: tabulation.tail(self, y, theta, known, upper),
                ~settled,
                (y, *theta),
                known,
            )
        return tail

    def _quantile(
        self, upper: bool, p: Array, theta: tuple[Array, ...], known: numerics.Known
    ) -> Array:
        reach = self.mean(*theta, **known) + 5 * np.sqrt(self.variance(*theta, **known))
        few = (reach < _FEW / 4) & ((p if upper else 1 - p) > 2e-3)
        result = np.empty(len(p))
        for rows, solve in ((few, numerics.invert), (~few, tabulation.quantile)):
            if rows.any():
                chosen = {name: values[rows] for name, values in known.items()}
                result[rows] = solve(self, p[rows], [t[rows] for t in theta], chosen, upper)
        return result

    def cdf(self, y: Array, *theta: Array, **known: Array) -> Array:
        return self._tail(False, y, theta, known)

    def sf(self, y: Array, *theta: Array, **known: Array) -> Array:
        return self._tail(True, y, theta, known)

    def ppf(self, p: Array, *theta: Array, **known: Array) -> Array:
        return self._quantile(False, p, theta, known)

    def isf(self, p: Array, *theta: Array, **known: Array) -> Array:
        return self._quantile(True, p, theta, known)

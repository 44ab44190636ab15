"""Sets of numbers: where a response can fall, and where a parameter can lie."""

import math
from dataclasses import dataclass

from .arrays import Array, floor


@dataclass(frozen=True)
class Support:
    """An interval of real numbers, or the whole numbers in one.

    Attributes
    ----------
    lower, upper
        The ends. A continuous support excludes them and a discrete one includes them.
    discrete
        Whether only whole numbers belong.
    atoms
        Points of a continuous support that carry probability of their own, such as the 0 of a
        zero-adjusted gamma.
    """

    lower: float = -math.inf
    upper: float = math.inf
    discrete: bool = False
    atoms: tuple[float, ...] = ()

    def contains(self, values: Array) -> Array:
        """Tell, for each value, whether it belongs."""
        if self.discrete:
            whole = (floor(values) == values) & (abs(values) < math.inf)
            return (values >= self.lower) & (values <= self.upper) & whole
        inside = (values > self.lower) & (values < self.upper)
        for atom in self.atoms:
            inside = inside | (values == atom)
        return inside

    def __str__(self) -> str:
        if self.discrete:
            if self.upper - self.lower < 4:
                return ", ".join(map(str, range(int(self.lower), int(self.upper) + 1)))
            last = f", {self.upper:g}" if math.isfinite(self.upper) else ""
            return f"{self.lower:g}, {self.lower + 1:g}, {self.lower + 2:g}, ...{last}"
        opening = "[" if self.lower in self.atoms else "("
        closing = "]" if self.upper in self.atoms else ")"
        return f"{opening}{self.lower:g}, {self.upper:g}{closing}"


REAL = Support()
POSITIVE = Support(0)
UNIT = Support(0, 1)
COUNTS = Support(0, discrete=True)
TRIALS = Support(1, discrete=True)

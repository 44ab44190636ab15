"""The design's blocks evaluated on rows, in chunks that keep temporary arrays small."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from gamlss_py.smoothers.rows import CrossProduct, Floats, Rows

from .linear import Chunks, LinearBlock
from .smooth_terms import SmoothBlock
from .variables import Values

Block = LinearBlock | SmoothBlock

CHUNK_ROWS = 16_384
_BYTES_FOR_PRODUCTS = 250e6


def chunk_slices(count: int, rows: int = CHUNK_ROWS) -> list[slice]:
    """Split rows into chunks."""
    return [slice(start, min(start + rows, count)) for start in range(0, count, rows)]


def take(values: Values, rows: slice | Floats) -> Values:
    """Keep some rows of each variable."""
    return {variable: value[rows] for variable, value in values.items()}


def in_chunks(values: Values, shares: Floats) -> Chunks:
    """Split the variables and the rows' shares of the weight into chunks."""
    return [(take(values, rows), shares[rows]) for rows in chunk_slices(len(shares))]


@dataclass(frozen=True, eq=False)
class Chunk:
    """Some consecutive rows of every block."""

    rows: slice
    blocks: list[Rows]
    products: dict[tuple[int, int], CrossProduct] = field(default_factory=dict)


class Columns:
    """Every block on every row."""

    def __init__(self, blocks: Sequence[Block], values: Values, count: int) -> None:
        self.values, self.count = values, count
        # A chunk's sums for a random effect cost as much as its levels, so must cover more rows.
        rows = max(CHUNK_ROWS, 8 * max(block.size for block in blocks))
        self.chunks = [
            Chunk(
                part, [block.rows(take(values, part), part.stop - part.start) for block in blocks]
            )
            for part in chunk_slices(count, rows)
        ]
        self._spare_bytes = _BYTES_FOR_PRODUCTS

    def cross(self, chunk: Chunk, first: int, second: int, weights: Floats) -> Floats:
        """Return A' diag(w) B on one chunk, for two blocks and each line of `weights`."""
        if (first, second) not in chunk.products:
            left, right = chunk.blocks[first], chunk.blocks[second]
            if left.columns is not None and right.columns is not None:
                self._spare_bytes -= 12 * left.values.size * right.values.shape[1]
            chunk.products[first, second] = CrossProduct(left, right, keep=self._spare_bytes > 0)
        return chunk.products[first, second](weights)

    def gram(self, first: int, second: int, weights: Floats) -> Floats:
        """Return A' diag(w) B over all rows."""
        if first > second:
            return self.gram(second, first, weights).T
        parts = (self.cross(c, first, second, weights[None, c.rows])[0] for c in self.chunks)
        return sum(parts, np.zeros(()))

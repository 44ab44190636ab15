"""A table in a file: finding its header, and reading its columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from gamlss_py.distributions.names import suggest
from gamlss_py.errors import DataError, some

from .formats import Grid, grids
from .names import folded
from .spelling import Spelling, is_missing
from .writing import FilePath

_DEEPEST_HEADER = 100
_ROWS_THAT_SHOW_STYLE = 2_000


@dataclass(frozen=True, eq=False)
class Sheet:
    """The cells of a table as they were typed. Columns are found whatever their case and spacing.

    Attributes
    ----------
    cells
        Text, under the file's own headers. The index is each row's number in the file.
    decimal
        "point", "comma" or "either", or None to tell from the cells.
    """

    cells: pd.DataFrame
    decimal: str | None = None

    @classmethod
    def read(
        cls,
        path: FilePath,
        columns: Sequence[str],
        sheet: str | None = None,
        encoding: str | None = None,
        decimal: str | None = None,
    ) -> "Sheet":
        """Read the table whose header holds `columns`, skipping titles and empty rows."""
        sheets = grids(Path(path), encoding)
        if sheet is not None:
            if not (named := {k: v for k, v in sheets.items() if folded(k) == folded(sheet)}):
                hint = suggest(sheet, sheets) if any(sheets) else "It is not a workbook."
                raise DataError(f"{path} has no sheet {sheet!r}. {hint}")
            sheets = named
        headers = {name: _header(grid, columns) for name, grid in sheets.items()}
        if len(whole := [name for name, (n, _) in headers.items() if n == len(columns)]) > 1:
            raise DataError(f"{path} has those columns in the sheets {some(whole)}. Give --sheet.")
        best = max(headers, key=lambda name: headers[name][0])
        table = cls(_body(sheets[best], headers[best][1], path), decimal)
        for name in columns:
            table.text(name)
        return table

    def has(self, name: str) -> bool:
        """Tell whether there is such a column."""
        return folded(name) in map(folded, self.cells.columns)

    def text(self, name: str) -> pd.Series:
        """Return a column's cells, under the name that was asked for."""
        headers = list(self.cells.columns)
        places = [k for k, header in enumerate(headers) if header.strip() == name]
        places = places or [k for k, header in enumerate(headers) if folded(header) == folded(name)]
        if not places:
            hint = suggest(name, filter(None, map(str.strip, headers)))
            raise DataError(f"The file has no column {name!r}. {hint}")
        if len(places) > 1:
            raise DataError(f"The file has several columns named {name!r}. Rename all but one.")
        return self.cells.iloc[:, places[0]].rename(name)

    def numbers(self, name: str) -> pd.Series:
        """Read a column of numbers. A cell that is not clearly one is an error that names it."""
        return Spelling(self.text(name)).numbers(self.decimal, self._styles)

    def labels(self, name: str) -> pd.Series:
        """Read a column of categories, without the spaces around them."""
        cells = self.text(name)
        return cells.map(
            {c: None if is_missing(c) else " ".join(c.split()) for c in cells.unique()}
        )

    def is_numeric(self, name: str) -> bool:
        """Tell whether most of a column's cells are numbers."""
        return Spelling(self.text(name)).is_mostly_numbers

    def _styles(self) -> set[str]:
        first = self.cells.head(_ROWS_THAT_SHOW_STYLE)
        return {style for _, column in first.items() for style in Spelling(column).styles}


def _header(grid: Grid, columns: Sequence[str]) -> tuple[int, int]:
    """Return how many of the columns the likeliest header holds, and its position."""
    wanted = [folded(name) for name in columns]

    def merit(position: int) -> tuple[int, int]:
        cells = [folded(cell) for cell in grid[position] if cell.strip()]
        found = sum(name in cells for name in wanted)
        return found, len(cells)

    position = max(range(min(len(grid), _DEEPEST_HEADER)), key=merit, default=None)
    return (-1, 0) if position is None else (merit(position)[0], position)


def _body(grid: Grid, position: int, path: FilePath) -> pd.DataFrame:
    header = grid[position] if grid else []
    width, rows = len(header), {}
    for number, row in enumerate(grid[position + 1 :], position + 2):
        # CDC repeats its header where the girls begin.
        if row == header or not "".join(row).strip():
            continue
        if len(row) > width and "".join(row[width:]).strip():
            raise DataError(
                f"Row {number} of {path} has {len(row)} cells, and the header has {width}. A "
                "decimal comma, or a comma in text, needs quotation marks around its cell."
            )
        rows[number] = row if len(row) == width else (row + [""] * width)[:width]
    if not rows:
        raise DataError(f"{path} has no rows of data under a header.")
    cells = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="row"), header, object)
    blank = [not name.strip() and not "".join(cells.iloc[:, k]) for k, name in enumerate(header)]
    return cells.loc[:, [not empty for empty in blank]]

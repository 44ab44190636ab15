"""The cells of a file as text, whichever library reads its format."""

import csv
import datetime
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gamlss_py.errors import DataError

Grid = list[list[str]]
"""Rows of cells. The first is row 1 as a spreadsheet numbers them."""

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_STATISTICAL = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_SNIFFED_LINES = 100


def grids(path: Path, encoding: str | None) -> dict[str, Grid]:
    """Return each sheet's cells, by its name. Only a workbook has several."""
    suffix = path.suffix.lower()
    with path.open("rb"):
        pass  # A missing or unreadable file is reported as that, and not as a damaged one.
    try:
        if suffix in _WORKBOOKS:
            return dict(_workbook(path))
        if suffix in _STATISTICAL:
            return {"": _from_frame(_statistical(path, _STATISTICAL[suffix]))}
        if suffix in (".parquet", ".pq"):
            frame = pd.read_parquet(path, dtype_backend="numpy_nullable")
            return {"": _from_frame(frame.reset_index(drop=not any(frame.index.names)))}
        return {"": _delimited(path, encoding)}
    except (DataError, MemoryError):
        raise
    except Exception as error:  # Each library has errors of its own, with no common base.
        raise DataError(
            f"{path} cannot be read as a {suffix or 'text'} file: {error}. Check that it is whole "
            "and that its extension is right, or save it again as CSV."
        ) from error


def _delimited(path: Path, encoding: str | None) -> Grid:
    import charset_normalizer
    import clevercsv

    if encoding:
        text = path.read_text(encoding)
    else:
        found = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=10).best()
        text = "\0" if found is None else str(found)
    if "\0" in text:
        raise DataError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252. If it is a workbook, give it "
            "its extension; otherwise name its encoding, or save it again as CSV in UTF-8."
        )
    lines = io.StringIO(text.lstrip("\ufeff"), newline="").readlines()
    sample = "".join(
        [line for line in lines[: 2 * _SNIFFED_LINES] if line.strip()][:_SNIFFED_LINES]
    )
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=list(",;\t|")) if sample else None
    delimiter = (dialect and dialect.delimiter) or ","
    rows: Grid = []
    try:
        # The strict reader stops at an unclosed quote, which would swallow the rows after it.
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
            rows.append(row)
    except csv.Error as error:
        raise DataError(
            f"Row {len(rows) + 1} of {path} has a misplaced or unclosed quotation mark ({error}). "
            "Correct it."
        ) from None
    return rows


def _workbook(path: Path) -> Iterator[tuple[str, Grid]]:
    from python_calamine import CalamineWorkbook

    merges = path.suffix.lower() != ".ods"
    with CalamineWorkbook.from_path(path) as book:
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
            rows = [[_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
            # A cell that is merged downwards, such as a group's label, holds for each of its rows.
            for (top, column), (bottom, _) in sheet.merged_cell_ranges if merges else ():
                for row in rows[top + 1 : bottom + 1]:
                    row[column : column + 1] = rows[top][column : column + 1]
            yield name, rows


def _statistical(path: Path, reader: str) -> pd.DataFrame:
    import pyreadstat

    frame, about = getattr(pyreadstat, reader)(str(path))
    for name in frame.columns:
        labels = about.variable_value_labels.get(name)
        # A column with only some values labelled is a measurement, and keeps its numbers.
        if labels and frame[name].dropna().isin(list(labels)).all():
            frame[name] = frame[name].map(labels)
        elif about.readstat_variable_types.get(name) == "float" and frame[name].dtype == float:
            frame[name] = frame[name].to_numpy(np.float32).astype(str).astype(float)
    return frame


def _from_frame(frame: pd.DataFrame) -> Grid:
    cells = frame.astype(object).where(frame.notna(), "").itertuples(index=False)
    return [[str(name) for name in frame.columns], *([_text(c) for c in row] for row in cells)]


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return str(cell).removesuffix(" 00:00:00") if isinstance(cell, datetime.date) else str(cell)

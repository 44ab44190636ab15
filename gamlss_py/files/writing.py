"""Writing files whole, and CSV that a spreadsheet will not run."""

import os
import re
import uuid
from pathlib import Path

import pandas as pd

FilePath = str | os.PathLike[str]

# A spreadsheet runs a cell that starts like this, unless it is only a signed number or a dash.
_FORMULA = re.compile(r"\s*(?:[=@]|[-+](?![-\d.,\s]*(?:[eE][-+]?\d+)?%?\s*\Z))")


def write_whole(path: FilePath, content: bytes) -> None:
    """Replace a file in one step, so that a failure leaves the old one as it was."""
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def as_csv(table: pd.DataFrame) -> bytes:
    """Return UTF-8 CSV in which an apostrophe precedes any text that would be a formula."""
    safe = table.set_axis(range(table.shape[1]), axis=1)
    for position, column in safe.items():
        if not pd.api.types.is_numeric_dtype(column):
            safe[position] = column.map(_inert)
    header = [str(_inert(name)) for name in table.columns]
    # With both line ends in the terminator, a cell that holds either one is quoted.
    return safe.to_csv(index=False, header=header, lineterminator="\r\n").encode()

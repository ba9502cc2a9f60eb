"""Tables as CSV files that a spreadsheet can open safely."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from gridabs.errors import InputError


def write_tables(tables: Mapping[str, pd.DataFrame], folder: Path) -> list[Path]:
    """Write each table to NAME.csv in `folder`, and return the paths."""
    paths = []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, table in tables.items():
            texts = {str(column): table[column].map(_inert) for column in table if table[column].dtype.kind == "O"}
            paths.append(folder / f"{name}.csv")
            table.assign(**texts).to_csv(paths[-1], index=False, lineterminator="\r\n")
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    return paths


def _inert(cell: object) -> object:
    """Keep a spreadsheet from running text as a formula."""
    if not isinstance(cell, str):
        return cell
    if cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r")):
        return f"'{cell}"
    return cell

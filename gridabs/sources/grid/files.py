"""The text of a map file, and what to do with files that are no maps."""

import json
import os
import re
from pathlib import Path

from gridabs.errors import InputError, LimitError
from gridabs.sources.grid.cells import MAX_CELLS

MAX_FILE_BYTES = 5 * MAX_CELLS  # room for quotes and a delimiter around every cell

_ADVICE = {
    ".png .jpg .jpeg .gif .bmp .pgm .pbm .svg .tif .tiff .webp": (
        "a picture, not a map; make an array of it, with 1 for a wall and 0 for a free cell, and give that to "
        "gridabs.load"
    ),
    ".npy .npz .mat .h5 .pkl .pickle .pt": (
        "a file of arrays, not a map; read it, as with numpy.load, and give an array of 0 and 1 to gridabs.load, or "
        "transitions and rewards to gridabs.from_arrays"
    ),
    ".pomdp .pomdpx .mdp .prism .nm .jani .rddl .spudd": (
        "a model in a language that gridabs does not read, not a map; give its transitions and rewards to "
        "gridabs.from_arrays"
    ),
    ".xlsx .xls .ods .numbers": "a workbook, not a map; save the sheet as CSV",
}


def map_text(path: str | os.PathLike[str]) -> str:
    """The text in the file at `path`."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"cannot read the map {path}: {error}") from None
    if len(data) > MAX_FILE_BYTES:
        raise LimitError(f"{path} is too long for a map within the limit of 4096x4096")
    return data.decode(json.detect_encoding(data), "replace")


def explained(error: InputError, path: str | os.PathLike[str], text: str) -> InputError:
    """`error`, from reading the `text` of `path` as a map; or what to use instead, if it is another kind of file."""
    for suffixes, advice in _ADVICE.items():
        if Path(path).suffix.lower() in suffixes.split():
            return InputError(f"{path} is {advice}")
    if re.search("[\0-\x08]", text[:10_000]):
        return InputError(f"{path} is not text, so it is no map; gridabs.load also takes an array of 0 and 1")
    return error.reworded(f"{path}: {error}")

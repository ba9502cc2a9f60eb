"""Small steps in making data frames."""

from collections.abc import Sequence

import pandas as pd

from gridabs._util.json_data import to_json
from gridabs.errors import Record


def led_by(rows: Sequence[Record], *first: str) -> pd.DataFrame:
    """A frame of `rows` whose `first` columns are those, even if no row has them."""
    return pd.DataFrame(rows, columns=list(dict.fromkeys([*first, *(name for row in rows for name in row)])))


def whole(frame: pd.DataFrame) -> pd.DataFrame:
    """With whole numbers kept whole in columns that have gaps."""
    floats = frame.select_dtypes("float").fillna(0)
    return frame.astype({name: "Int64" for name in floats if all(x % 1 == 0 and abs(x) < 2**53 for x in floats[name])})


def flat(value: object) -> object:
    """A value for one cell."""
    if not isinstance(value, list | dict):
        return value
    return to_json(value) if value else None

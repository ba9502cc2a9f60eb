"""Python imports this file only where the extension of the same name has not been built."""

from pathlib import Path

raise ImportError(
    f"{Path(__file__).parent} is a checkout that has not been compiled: run `pip install -e .` in it, "
    "or start Python in another folder to use an installed gridabs"
)

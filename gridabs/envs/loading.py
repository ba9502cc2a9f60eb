"""One way in for every source of an MDP."""

import dataclasses
from pathlib import Path
from typing import Any

from gridabs import checks
from gridabs.envs.catalog import LAYOUTS
from gridabs.envs.gridmap import GridMap
from gridabs.mdp import MDP


def load(source: object, **options: Any) -> MDP:
    """Make an MDP from an id, a map file or a `GridMap`."""
    if isinstance(source, MDP):
        return dataclasses.replace(source, **options) if options else source
    if isinstance(source, GridMap):
        return source.to_mdp(**options)
    if Path(str(source)).is_file():
        return GridMap.from_text(Path(str(source)).read_text("utf-8-sig")).to_mdp(name=str(source), **options)
    name = checks.one_of("map", source, LAYOUTS)
    return GridMap.from_text(LAYOUTS[name].replace(" ", "\n")).to_mdp(name=name, **options)

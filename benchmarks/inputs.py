"""Generated inputs. GRIDABS_BENCH_SEED picks other maps, so that results can be reported on maps not tuned to."""

import os
from functools import cache

import gridabs
from gridabs.envs import maze, random_map

SEED = int(os.environ.get("GRIDABS_BENCH_SEED", "0"))


@cache
def layout(kind, side):
    """A map of `side` by `side` cells; a corridor has as many in one row."""
    if kind == "corridor":
        return random_map(1, side * side, walls=0)
    if kind == "maze":
        return maze(side, seed=SEED)
    if kind == "mirrored":
        return random_map(side, kind="perfect", seed=SEED)
    return random_map(side, walls={"open": 0, "walls": 0.2}[kind], seed=SEED)


def model(kind, side, **options):
    return gridabs.load(layout(kind, side), **options)

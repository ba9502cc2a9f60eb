"""Group the states of an MDP, score the grouping, and see whether it helps planning."""

import importlib.util
from typing import TYPE_CHECKING

if importlib.util.find_spec("gridabs._core") is None:
    raise ImportError(
        f"{__path__[0]} is a checkout that has not been compiled: run `pip install -e .` in it, "
        "or start Python in another folder to use an installed gridabs"
    )

from gridabs import envs, providers
from gridabs.abstraction import Abstraction
from gridabs.envs import AbstractionWrapper, GridMap, OptionsWrapper, VectorAbstractionWrapper, draw, from_arrays, load
from gridabs.envs.registration import register as _register
from gridabs.errors import GridAbsError
from gridabs.mdp import MDP
from gridabs.plugins import on_first_use as _on_first_use
from gridabs.providers import abstract
from gridabs.solving import solve

if TYPE_CHECKING:
    from gridabs import evaluation, planners
    from gridabs.evaluation import evaluate, play, score
else:  # a program that only steps environments does not wait for these
    __getattr__ = _on_first_use(
        __name__,
        evaluation="evaluation",
        planners="planners",
        **{name: f"evaluation:{name}" for name in ("evaluate", "play", "score")},
    )

__version__ = "0.1.0"

__all__ = [
    "MDP",
    "Abstraction",
    "AbstractionWrapper",
    "GridAbsError",
    "GridMap",
    "OptionsWrapper",
    "VectorAbstractionWrapper",
    "abstract",
    "draw",
    "envs",
    "evaluate",
    "evaluation",
    "from_arrays",
    "load",
    "planners",
    "play",
    "providers",
    "score",
    "solve",
]

_register()


def __dir__() -> list[str]:
    return __all__

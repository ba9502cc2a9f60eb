"""An MDP as a Gymnasium environment."""

from typing import Any

import gymnasium as gym
import numpy as np

from gridabs import _core
from gridabs._util import checks
from gridabs.envs.observations import observer_for
from gridabs.envs.rendering import METADATA, Renderer
from gridabs.errors import InputError
from gridabs.mdp import MDP
from gridabs.sources.loading import load


class MDPEnv(_core.Stepper, gym.Env[Any, Any]):
    """Any source of `gridabs.load`, with its options, as an environment. `gym.make("GridAbs", map=...)` makes one.

    ## Observation space
    By `observation`: `state`, its number; `features`, as floats; `one-hot`; `image`, with one pixel for each cell of
    a map; or `original`, the observation of an environment that was explored.

    ## Action space
    `Discrete(n_actions)`; on a map up, down, left and right. An action that the state lacks is an error.

    ## Rewards
    Each outcome's own; on a map 1 for entering a goal, less the step cost of every move.

    ## Episode end
    Terminates on entering a terminal state. `gym.make` truncates after max(100, 10 x states) steps by default.

    ## Information
    `action_mask`, if some state lacks an action.

    Args:
        map: An `MDP`, or any source of `gridabs.load`.
        render_mode: `ansi`, `rgb_array` or `human`.
        observation: What the agent is shown.
        **options: Those of `gridabs.load`, such as `slip`.

    Examples:
        >>> env = gym.make("GridAbs", map=["S.G"])
        >>> env.reset(seed=0)
        (0, {})
        >>> env.step(3)
        (1, 0.0, False, False, {})
    """

    metadata = METADATA

    def __init__(
        self, map: object = None, render_mode: str | None = None, observation: str = "state", **options: Any
    ) -> None:
        self.mdp = model_for(map, options)
        self.observation_kind = observation
        observer = observer_for(self.mdp, observation)
        self.observation_space = gym.spaces.Discrete(self.mdp.n_states) if observer is None else observer.space
        self.action_space = gym.spaces.Discrete(self.mdp.n_actions)
        self.render_mode = render_mode
        self._renderer = Renderer(self.mdp, render_mode)
        self._seeded_by: object = None
        super().__init__(_core.View(self.mdp), render_mode == "human", None if observer is None else observer.one)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        """Start an episode.

        Args:
            seed: The seed of this episode and the next ones.
            options: Its key `start`, a state or a (row, column), is where this episode starts.

        Returns:
            The observation and the info.
        """
        start = -1 if options is None else chosen_start(self.mdp, options)
        if seed is not None:
            seed = checks.seed(seed)
            super().reset(seed=seed)
        elif self.np_random is not self._seeded_by:  # never seeded, or given another generator since
            seed = int(self.np_random.integers(2**63))
        self._seeded_by = self._np_random
        return self._restart(seed, start)

    def render(self) -> Any:
        """The current state as text, or as an image [height, width, 3]; in the `human` mode, None."""
        if self.state < 0:
            raise InputError("call reset() before render()")
        return self._renderer.frames([self.state])[0]


def chosen_start(mdp: MDP, options: dict[str, Any]) -> int:
    """The state that the `options` of `reset` ask to start in, or -1."""
    for name in checks.instance("options", options, dict):
        checks.one_of("option of reset", name, ("start", "reset_mask"))  # Gymnasium may pass the mask on to each copy
    if options.get("start") is None:
        return -1
    given = checks.numeric("start", options["start"], integers=True)
    if given.shape == (2,) and mdp.coordinates is not None:
        found = np.flatnonzero((mdp.coordinates == given).all(axis=1))
        if len(found) != 1:
            raise InputError(f"the start {tuple(given.tolist())} is not a cell that can be reached in {mdp.name}")
        state = int(found[0])
    else:
        state = checks.whole("start", given.tolist(), 0, mdp.n_states - 1)
    if mdp.terminal[state]:
        raise InputError(f"the start {options['start']} is terminal, so the episode would have no move")
    return state


def model_for(source: object, options: dict[str, Any]) -> MDP:
    """The model of an environment's `map` argument."""
    if source is None:
        raise InputError('say which map, as in gym.make("GridAbs", map="maze.txt")')
    return load(source, **options)

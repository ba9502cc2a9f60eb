"""A model estimated from logged steps."""

import numpy as np
import numpy.typing as npt

from gridabs._util import checks
from gridabs._util.arrays import Flags, Floats, Longs, Numbers, owners
from gridabs.abstraction import Abstraction, Grouping, as_abstraction, quotient, translate
from gridabs.errors import InputError
from gridabs.mdp import GAMMA, MAX_ACTIONS, MAX_STATES, MDP, best_endings, check_mdp, start_distribution
from gridabs.sources.endings import would_lose


def from_transitions(
    state: npt.ArrayLike,
    action: npt.ArrayLike,
    reward: npt.ArrayLike,
    next_state: npt.ArrayLike,
    terminated: npt.ArrayLike,
    abstraction: Grouping = None,
    *,
    ground: MDP | None = None,
    n_states: int | None = None,
    n_actions: int | None = None,
    start: npt.ArrayLike | None = None,
    gamma: float | None = None,
    name: str = "logged steps",
) -> MDP:
    """The model whose probabilities are the frequencies in a log, and whose rewards are its means.

    A state has only the actions that were tried in it. One with none is terminal, and entering it costs as much as the
    worst reward would for ever, if that is negative. An ending that enters a state from which episodes also go on leads
    to one of two added states, after the others.

    Args:
        state: [n_steps] Where each step began.
        action: [n_steps] What was done.
        reward: [n_steps] What it paid.
        next_state: [n_steps] Where it led.
        terminated: [n_steps] Whether it ended the episode. A time limit does not count.
        abstraction: Pools the steps by cluster, so that the model's states are the clusters. Actions are pooled as
            they stand, which suits a log made through `AbstractionWrapper`, with `info["ground_state"]` as the states.
        ground: For a log made without the wrapper, the model that it comes from. Its actions are then translated as
            the wrapper would. It also gives the defaults of the next four.
        n_states: By default as many as the grouping has, or the log shows.
        n_actions: By default as many as the log shows.
        start: A state or a distribution, before pooling; by default the log's first state.
        gamma: The discount; by default 0.85.
        name: What tables and messages call the model.

    Returns:
        The model, marked as estimated.

    Examples:
        >>> model = gridabs.from_transitions([0, 0, 0, 0], [1, 1, 1, 1], [0, 0, 0, 1], [0, 0, 0, 1], [0, 0, 0, 1])
        >>> model.outcomes(0, 1)
        [(0.75, 0, 0.0), (0.25, 1, 1.0)]
    """
    grouping = _grouping(abstraction, ground)
    if ground is not None:
        n_states = ground.n_states if n_states is None else n_states
        n_actions = ground.n_actions if n_actions is None else n_actions
        start = ground.start if start is None else start
        gamma = ground.gamma if gamma is None else gamma
    if grouping is not None:
        n_states = len(grouping.labels)
    most_states = MAX_STATES - 2 if n_states is None else checks.whole("n_states", n_states, 1, MAX_STATES - 2)
    most_actions = MAX_ACTIONS if n_actions is None else checks.whole("n_actions", n_actions, 1, MAX_ACTIONS)
    origins = _indices("state", state, most_states, None)
    targets = _indices("next_state", next_state, most_states, len(origins))
    actions = _indices("action", action, most_actions, len(origins))
    ends = _indices("terminated", terminated, 2, len(origins)) == 1
    rewards = _column("reward", reward, len(origins)).astype(np.float64)
    size = n_states or int(max(origins.max(), targets.max())) + 1
    starts = start_distribution(origins[0] if start is None else start, size)
    gamma = GAMMA if gamma is None else checks.real("gamma", gamma, 0, 1)

    if grouping is not None:
        if ground is not None:
            actions = _translated(ground, grouping, origins, actions)
        origins = grouping.labels[origins].astype(np.int64)
        targets = grouping.labels[targets].astype(np.int64)
        starts = np.bincount(grouping.labels, starts).astype(np.float64)
    targets, terminal, goal = _endings(origins, targets, rewards, ends, len(starts))
    starts = np.pad(starts, (0, len(terminal) - len(starts)))
    unknown = terminal & (np.bincount(targets[ends], minlength=len(terminal)) == 0) & (starts == 0)
    for_ever = min(rewards.min(), 0) * (len(origins) if gamma == 1 else 1 / (1 - gamma))

    pairs, pair = np.unique(origins * MAX_ACTIONS + actions, return_inverse=True)
    outcomes, outcome, counts = np.unique(pair * len(terminal) + targets, return_inverse=True, return_counts=True)
    owner, landing = np.divmod(outcomes, len(terminal))
    means = np.bincount(outcome, rewards) / counts + gamma * for_ever * unknown[landing]
    return MDP.from_outcomes(
        *np.divmod(pairs[owner], MAX_ACTIONS), landing, counts / np.bincount(pair)[owner], means,
        n_states=len(terminal), n_actions=n_actions, terminal=terminal, goal=goal, start=starts, gamma=gamma, name=name,
        samples=len(origins),
    )  # fmt: skip


def _grouping(abstraction: Grouping, ground: MDP | None) -> Abstraction | None:
    if ground is not None:
        check_mdp(ground)
        return None if abstraction is None else as_abstraction(ground, abstraction)
    if abstraction is None or isinstance(abstraction, Abstraction):
        return abstraction
    clusters = [checks.listed("a cluster", cluster) for cluster in checks.listed("abstraction", abstraction)]
    return Abstraction.from_clusters(clusters, sum(map(len, clusters)))


def _column(name: str, values: npt.ArrayLike, length: int | None) -> Numbers:
    column = checks.numeric(name, values)
    if column.ndim != 1 or not len(column) or len(column) != (length or len(column)):
        wanted = "at least one step" if length is None else f"each of the {length:,} steps"
        raise InputError(f"{name} must have one entry for {wanted}, not the shape {column.shape}", subject=name)
    if not np.isfinite(column).all():
        raise InputError(f"{name} is not a finite number in step {np.isfinite(column).argmin()}", subject=name)
    return column


def _indices(name: str, values: npt.ArrayLike, count: int, length: int | None) -> Longs:
    """Whole numbers below `count`. They may be floats, as a log that was kept in one array has them."""
    column = _column(name, values, length).astype(np.float64)
    wrong = (column < 0) | (column >= count) | (column % 1 != 0)
    if wrong.any():
        step = wrong.argmax()
        raise InputError(f"{name} must be a whole number below {count:,}, not {column[step]:g} in step {step}")
    return column.astype(np.int64)


def _translated(mdp: MDP, grouping: Abstraction, states: Longs, actions: Longs) -> Longs:
    """[n_steps] For each ground action, an action of the wrapper that does the same."""
    pair_keys = mdp.pair_state.astype(np.int64) * mdp.n_actions + mdp.action
    keys = states * mdp.n_actions + actions
    pairs = pair_keys.searchsorted(keys).clip(max=mdp.n_pairs - 1)
    wrong = (pair_keys[pairs] != keys) | mdp.terminal[states]
    if wrong.any():
        step = wrong.argmax()
        raise InputError(f"in step {step}, state {states[step]} of {mdp.name} has no action {actions[step]}")
    translation = translate(mdp, grouping)
    effect = quotient(mdp, grouping).pair_of.astype(np.int64)
    offered = effect[translation.played] * mdp.n_states + owners(translation.first)
    known, first = np.unique(offered, return_index=True)
    entries = first[known.searchsorted(effect[pairs] * mdp.n_states + states)]
    return np.asarray(translation.action[entries], np.int64)


def _endings(origins: Longs, targets: Longs, rewards: Floats, ends: Flags, size: int) -> tuple[Longs, Flags, Flags]:
    """Each step's next state, and the masks of the terminal states and the goals, with any added states last."""
    acting = np.bincount(origins, minlength=size) > 0
    live = acting | (np.bincount(targets[~ends], minlength=size) > 0)
    misplaced = ends & live[targets]
    targets = targets.copy()
    loses = would_lose(rewards, ends, ~ends)
    for group in (misplaced & ~loses, misplaced & loses):
        if group.any():
            targets[group] = size
            size += 1
    terminal = ~np.pad(acting, (0, size - len(acting)))
    entered = np.bincount(targets[ends], minlength=size) > 0
    return targets, terminal, best_endings(entered, targets[ends], rewards[ends])

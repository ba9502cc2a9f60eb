"""The five kinds of irrelevance of Li, Walsh and Littman (2006), exact or within a tolerance."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import numpy.typing as npt

from gridabs import _core, checks
from gridabs.abstraction import Abstraction, refine
from gridabs.abstraction.policies import PolicyLike, policy_chain
from gridabs.errors import InputError, LimitError
from gridabs.mdp import MDP, Flags, Floats, Ints, check_mdp
from gridabs.solving import TIE, Solution, optimum, solve

Kind: TypeAlias = Literal["model", "q_pi", "q_star", "a_star", "pi_star"]
KINDS: tuple[Kind, ...] = get_args(Kind)

MAX_STATES = 2**22
MAX_COMPARED = 2**26  # with a tolerance: the exact clusters times the actions that they are compared in


@dataclass(frozen=True)
class Irrelevance:
    """Merge the states that agree in `kind`. Every two members of a cluster are within `epsilon` of each other in:

    - `model`: each action's reward, and its chance of reaching each cluster
    - `q_pi`: each action's value under `policy`, which is uniform by default
    - `q_star`: each action's optimal value
    - `a_star`: the optimal value, and they have the same optimal actions
    - `pi_star`: what it loses to play, once, an action that is optimal in the other

    Terminal states form a cluster of their own, and a tolerance only merges the clusters of the exact kind.
    """

    kind: Kind = "q_star"
    epsilon: float = 0.0
    policy: PolicyLike | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        checks.one_of("kind of irrelevance", self.kind, KINDS)
        checks.real("epsilon", self.epsilon)
        if self.policy is not None and self.kind != "q_pi":
            raise InputError(f"only q_pi takes a policy, not {self.kind}")

    @property
    def name(self) -> str:
        details = [f"epsilon={self.epsilon:g}"] * bool(self.epsilon) + ["own policy"] * (self.policy is not None)
        return f"irrelevance:{self.kind}" + f"({', '.join(details)})" * bool(details)

    def __call__(self, mdp: MDP, rng: np.random.Generator) -> Abstraction:
        if check_mdp(mdp).n_states > MAX_STATES:
            raise LimitError(f"irrelevance is limited to {MAX_STATES:,} states, and {mdp.name} has {mdp.n_states:,}")
        if mdp.terminal.all():
            return _by_actions(mdp)
        if self.kind == "model":
            return _by_model(mdp, self.epsilon)

        solution = solve(policy_chain(mdp, self.policy)) if self.kind == "q_pi" else optimum(mdp)
        self._require_sharp(solution)
        q = _core.pair_values(mdp.kernel, solution.gamma, solution.values)
        best = _core.best_pairs(mdp.kernel, q)
        exact = Abstraction(_core.label_by_pairs(mdp.kernel, self._marks(mdp, q, best)))
        if not self.epsilon:
            return exact
        if self.kind == "pi_star":
            return _by_regret(mdp, exact, q, best, self.epsilon)
        values = _per_state(mdp, np.maximum, q)
        if self.kind == "a_star":
            kind = _core.label_by_pairs(mdp.kernel, np.where(best, 0, -1).astype(np.int32))
            return _pack(exact, kind, values, np.arange(mdp.n_states), np.zeros(1, np.int32), values, self.epsilon)
        column = np.arange(mdp.n_pairs) - mdp.first_pair[mdp.pair_state]
        live = ~mdp.terminal[mdp.pair_state]
        return _pack(exact, _by_actions(mdp).labels, values, mdp.pair_state[live], column[live], q[live], self.epsilon)

    def _marks(self, mdp: MDP, q: Floats, best: Flags) -> Ints:
        """[n_pairs] What merged states must share about each action; -1 where it does not count."""
        if self.kind == "pi_star":
            return np.where(best, 0, -1).astype(np.int32)
        order, rank = q.argsort(), np.empty(len(q), np.int32)
        rank[order] = _core.tie_ranks(q[order])
        if self.kind == "a_star":
            return np.where(best, _per_state(mdp, np.maximum, rank)[mdp.pair_state], -1).astype(np.int32)
        return rank if self.kind == "q_pi" else (2 * rank + best).astype(np.int32)

    def _require_sharp(self, solution: Solution) -> None:
        blurred = solution.blurred | _fading(solution) if self.kind == "q_pi" else solution.blurred
        if not blurred.any():
            return
        by_value = self.kind in ("q_pi", "q_star")
        enough = 10 * TIE * float(np.abs(solution.values[blurred]).max()) + 1e-280
        if not (by_value and self.epsilon >= enough):
            raise LimitError(
                f"{self.kind} is withheld: state {blurred.argmax()} is too far from the goal for floats to tell its "
                f"values apart at gamma {solution.gamma:g}; raise gamma"
                + f", or epsilon to {2 * enough:.0e}"
                * by_value
            )


def _fading(solution: Solution) -> Flags:
    """[n_states] Where a chain's values sink into those of wandering for ever, as they do long before optimal ones."""
    chain, size = solution.mdp, np.abs(solution.values)
    rewards = np.bincount(chain.pair_state, chain.expected_reward, chain.n_states)
    gap = np.abs(solution.values * (1 - solution.gamma) - rewards)
    return ((gap > 1e-12 * size) & (gap <= 10 * TIE * size)) | ((size > 0) & (size < 1e-290))


def _per_state(mdp: MDP, combine: np.ufunc, values: npt.NDArray[Any]) -> npt.NDArray[Any]:
    """[n_states] `values` [n_pairs] combined over each state's pairs; 0 for a state without any."""
    acting = np.diff(mdp.first_pair) > 0
    result = np.zeros(mdp.n_states, values.dtype)
    result[acting] = combine.reduceat(values, mdp.first_pair[:-1][acting])
    return result


def _by_actions(mdp: MDP) -> Abstraction:
    return Abstraction(_core.label_by_pairs(mdp.kernel, np.zeros(mdp.n_pairs, np.int32)))


def _by_model(mdp: MDP, epsilon: float) -> Abstraction:
    if not epsilon:
        return refine(mdp, matching="same")
    blocks = _by_actions(mdp)
    return Abstraction(_core.TolerantRefiner(mdp.kernel, blocks.labels, len(blocks), epsilon).run())


def _by_regret(mdp: MDP, exact: Abstraction, q: Floats, best: Flags, epsilon: float) -> Abstraction:
    """A cluster spans from 0, in the actions optimal in a member, to the most that a member loses by each."""
    live = ~mdp.terminal[mdp.pair_state]
    actions = np.unique(mdp.action[best & live])
    low, high = _empty_boxes(len(exact), len(actions))
    pairs = np.flatnonzero(live & np.isin(mdp.action, actions))
    cell = exact.labels[mdp.pair_state[pairs]] * len(actions) + actions.searchsorted(mdp.action[pairs])
    regret = np.where(best, 0, _per_state(mdp, np.maximum, q)[mdp.pair_state] - q)
    np.maximum.at(high.ravel(), cell, regret[pairs])
    low.ravel()[cell[best[pairs]]] = 0
    high[np.bincount(cell, minlength=low.size).reshape(low.shape) < np.bincount(exact.labels)[:, None]] = 1e200
    return _packed(exact, mdp.terminal.astype(np.int32), np.zeros(mdp.n_states), low, high, epsilon)


def _pack(
    exact: Abstraction,
    kind: Ints,
    position: Floats,
    state: npt.NDArray[Any],
    column: npt.NDArray[Any],
    value: Floats,
    epsilon: float,
) -> Abstraction:
    """Merge exact clusters of one `kind` [n_states] while the values of each column span at most `epsilon`."""
    low, high = _empty_boxes(len(exact), int(column.max()) + 1)
    cell = exact.labels[state] * low.shape[1] + column
    np.minimum.at(low.ravel(), cell, value)
    np.maximum.at(high.ravel(), cell, value)
    return _packed(exact, kind, position, low, high, epsilon)


def _empty_boxes(count: int, width: int) -> tuple[Floats, Floats]:
    if count * width > MAX_COMPARED:
        raise LimitError(
            f"{count:,} clusters times {width:,} actions are past the limit of {MAX_COMPARED:,} for epsilon"
        )
    return np.full((count, width), np.inf), np.full((count, width), -np.inf)


def _packed(exact: Abstraction, kind: Ints, position: Floats, low: Floats, high: Floats, epsilon: float) -> Abstraction:
    first, members = _core.group_by(exact.labels, len(exact))
    kind, position = kind[members[first[:-1]]], position[members[first[:-1]]]
    order, leader = np.lexsort((position, kind)), np.empty(len(exact), np.int32)
    leader[order] = _core.pack_boxes(kind[order], position[order], low[order], high[order], epsilon)
    return Abstraction(leader[exact.labels])

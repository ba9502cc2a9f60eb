"""The five kinds of irrelevance of Li, Walsh and Littman (2006), exact or within a tolerance."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias, get_args

import numpy as np

from gridabs import _core
from gridabs._util import checks
from gridabs._util.arrays import Flags, Floats, Ints, Numbers
from gridabs.abstraction import Abstraction, refine
from gridabs.errors import InputError, LimitError
from gridabs.mdp import MDP, check_mdp
from gridabs.providers.basic import BuiltInProvider
from gridabs.solving.policies import PolicyLike, policy_chain
from gridabs.solving.values import TIE, Solution, blurred_states, optimum, solve
from gridabs.spec import UNPRINTABLE, Spec

Kind: TypeAlias = Literal["model", "q_pi", "q_star", "a_star", "pi_star"]
KINDS: tuple[Kind, ...] = get_args(Kind)

MAX_STATES = 2**22
MAX_COMPARED = 2**26  # with a tolerance: the exact clusters times the actions that they are compared in


@dataclass(frozen=True)
class Irrelevance(BuiltInProvider):
    """Merge the states that agree in one respect. Every two members of a cluster are within `epsilon` in it.

    Terminal states form a cluster of their own, and a tolerance only merges the clusters of the exact kind.

    Attributes:
        kind: What members agree in.

            - `model`: each action's reward, and its chance of reaching each cluster
            - `q_pi`: each action's value under `policy`
            - `q_star`: each action's optimal value
            - `a_star`: the optimal value, and they have the same optimal actions
            - `pi_star`: what it loses to play, once, an action that is optimal in the other
        epsilon: The tolerance.
        policy: For `q_pi`: an action for each state, or weights [n_states, n_actions]. Uniform by default.

    Examples:
        >>> len(gridabs.abstract(gridabs.load("GridAbs-9x9-none"), Irrelevance("pi_star")))
        7
    """

    kind: Kind = "q_star"
    epsilon: float = 0.0
    policy: PolicyLike | None = field(default=None, repr=False)
    registered_as = "irrelevance"

    def __post_init__(self) -> None:
        checks.one_of("kind of irrelevance", self.kind, KINDS)
        checks.real("epsilon", self.epsilon)
        if self.policy is not None and self.kind != "q_pi":
            raise InputError(f"only q_pi takes a policy, not {self.kind}")

    @property
    def name(self) -> str:
        """What results call it."""
        options: dict[str, object] = {}
        if self.epsilon:
            options["epsilon"] = self.epsilon
        if self.policy is not None:
            options["policy"] = UNPRINTABLE
        return str(Spec("irrelevance", options, argument=self.kind))

    def __call__(self, mdp: MDP, rng: np.random.Generator) -> Abstraction:
        if check_mdp(mdp).n_states > MAX_STATES:
            raise LimitError(f"irrelevance is limited to {MAX_STATES:,} states, and {mdp.name} has {mdp.n_states:,}")
        if mdp.terminal.all():
            return _by_actions(mdp)
        if self.kind == "model":
            return _by_model(mdp, self.epsilon)

        q = _core.pair_values(mdp.kernel, mdp.gamma, self._sharp_values(mdp))
        best = _core.best_pairs(mdp.kernel, q)
        exact = _by_marks(mdp, self._marks(mdp, q, best))
        if not self.epsilon:
            return exact
        if self.kind == "pi_star":
            return _merge_by_regret(mdp, exact, q, best, self.epsilon)
        if self.kind == "a_star":
            return _merge_by_value(mdp, exact, q, best, self.epsilon)
        return _merge_by_action_values(mdp, exact, q, self.epsilon)

    def _marks(self, mdp: MDP, q: Floats, best: Flags) -> Numbers:
        """[n_pairs] What merged states must share about each action; -1 where it does not count."""
        if self.kind == "pi_star":
            return np.where(best, 0, -1)
        order = q.argsort()
        rank = np.empty(len(q), np.int32)
        rank[order] = _core.tie_ranks(q[order])
        if self.kind == "a_star":
            return np.where(best, _state_maximum(mdp, rank)[mdp.pair_state], -1)
        if self.kind == "q_pi":
            return rank
        return np.where(best, rank + rank.max() + 1, rank)  # a tie in rank must not hide which actions are optimal

    def _sharp_values(self, mdp: MDP) -> Floats:
        """[n_states] The values that this kind compares, unless floats cannot tell them apart."""
        if self.kind == "q_pi":
            solution = solve(policy_chain(mdp, self.policy))
            blurred = solution.blurred | _fading(solution)
        else:
            solution = optimum(mdp)
            blurred = blurred_states(mdp)
        if not blurred.any():
            return solution.values
        advice = "raise gamma"
        if self.kind in ("q_pi", "q_star"):
            enough = 10 * TIE * float(np.abs(solution.values[blurred]).max()) + 1e-280
            if self.epsilon >= enough:
                return solution.values
            advice += f", or epsilon to {2 * enough:.0e}"
        raise LimitError(
            f"{self.kind} is withheld: state {blurred.argmax()} is too far from the goal for floats to tell its "
            f"values apart at gamma {solution.gamma:g}; {advice}"
        )


def _fading(solution: Solution) -> Flags:
    """[n_states] Where a chain's values sink into those of wandering for ever, as they do long before optimal ones."""
    chain = solution.mdp
    size = np.abs(solution.values)
    rewards = np.bincount(chain.pair_state, chain.expected_reward, chain.n_states)
    gap = np.abs(solution.values * (1 - solution.gamma) - rewards)
    return ((gap > 1e-12 * size) & (gap <= 10 * TIE * size)) | ((size > 0) & (size < 1e-290))


def _state_maximum(mdp: MDP, values: Numbers) -> Numbers:
    """[n_states] The highest of `values` [n_pairs] among each state's pairs; 0 for a state without any."""
    acting = np.diff(mdp.first_pair) > 0
    result = np.zeros(mdp.n_states, values.dtype)
    result[acting] = np.maximum.reduceat(values, mdp.first_pair[:-1][acting])
    return result


def _by_marks(mdp: MDP, marks: Numbers) -> Abstraction:
    """Merge the states that have the same `marks` [n_pairs] on the same actions. Negative marks do not count."""
    return Abstraction(_core.label_by_pairs(mdp.kernel, marks.astype(np.int32, copy=False)))


def _by_actions(mdp: MDP) -> Abstraction:
    return _by_marks(mdp, np.zeros(mdp.n_pairs, np.int32))


def _by_model(mdp: MDP, epsilon: float) -> Abstraction:
    if not epsilon:
        return refine(mdp, matching="same")
    blocks = _by_actions(mdp)
    return Abstraction(_core.TolerantRefiner(mdp.kernel, blocks.labels, len(blocks), epsilon).run())


class _Boxes:
    """For each cluster of the exact kind, the range of its members' values in each of some columns."""

    def __init__(self, exact: Abstraction, n_columns: int) -> None:
        if len(exact) * n_columns > MAX_COMPARED:
            raise LimitError(
                f"{len(exact):,} clusters times {n_columns:,} actions are past the limit of {MAX_COMPARED:,} "
                "for epsilon"
            )
        self.exact = exact
        self.low = np.full((len(exact), n_columns), np.inf)
        self.high = np.full((len(exact), n_columns), -np.inf)

    def cells(self, state: Numbers, column: Numbers | int) -> Numbers:
        """Where the given states' clusters have the given columns, in the flattened tables."""
        return self.exact.labels[state] * self.low.shape[1] + column

    def include(self, cells: Numbers, values: Floats) -> None:
        """Widen the ranges of `cells` to hold `values`."""
        np.minimum.at(self.low.ravel(), cells, values)
        np.maximum.at(self.high.ravel(), cells, values)

    def merge(self, kind: Ints, position: Floats, epsilon: float) -> Abstraction:
        """Merge clusters of one `kind` [n_states] while each column spans at most `epsilon`, in order of `position`."""
        representatives = self.exact.representatives
        kind = kind[representatives]
        position = position[representatives]
        order = np.lexsort((position, kind))
        leader = np.empty(len(self.exact), np.int32)
        leader[order] = _core.pack_boxes(kind[order], position[order], self.low[order], self.high[order], epsilon)
        return Abstraction(leader[self.exact.labels])


def _merge_by_action_values(mdp: MDP, exact: Abstraction, q: Floats, epsilon: float) -> Abstraction:
    """States with the same actions, and a column for each of those."""
    pairs = np.flatnonzero(~mdp.terminal[mdp.pair_state])
    state = mdp.pair_state[pairs]
    column = pairs - mdp.first_pair[state]
    boxes = _Boxes(exact, int(column.max()) + 1)
    boxes.include(boxes.cells(state, column), q[pairs])
    return boxes.merge(_by_actions(mdp).labels, _state_maximum(mdp, q), epsilon)


def _merge_by_value(mdp: MDP, exact: Abstraction, q: Floats, best: Flags, epsilon: float) -> Abstraction:
    """States with the same optimal actions, and one column: the optimal value."""
    values = _state_maximum(mdp, q)
    boxes = _Boxes(exact, 1)
    boxes.include(exact.labels, values)
    return boxes.merge(_by_marks(mdp, np.where(best, 0, -1)).labels, values, epsilon)


def _merge_by_regret(mdp: MDP, exact: Abstraction, q: Floats, best: Flags, epsilon: float) -> Abstraction:
    """A column for each action. A cluster spans from 0, if that is optimal in a member, to the most that one loses."""
    live = ~mdp.terminal[mdp.pair_state]
    actions = np.unique(mdp.action[best & live])
    boxes = _Boxes(exact, len(actions))
    pairs = np.flatnonzero(live & np.isin(mdp.action, actions))
    cells = boxes.cells(mdp.pair_state[pairs], actions.searchsorted(mdp.action[pairs]))
    regret = np.where(best, 0, _state_maximum(mdp, q)[mdp.pair_state] - q)
    np.maximum.at(boxes.high.ravel(), cells, regret[pairs])
    boxes.low.ravel()[cells[best[pairs]]] = 0
    members_with_action = np.bincount(cells, minlength=boxes.low.size).reshape(boxes.low.shape)
    boxes.high[members_with_action < np.bincount(exact.labels)[:, None]] = 1e200  # lacking it is beyond any tolerance
    return boxes.merge(mdp.terminal.astype(np.int32), np.zeros(mdp.n_states), epsilon)

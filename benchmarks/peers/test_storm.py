"""The exact abstraction and solving, against the model checker Storm."""

import numpy as np
import pytest
from scipy import sparse

import gridabs
from benchmarks.inputs import model
from gridabs.providers import Exact

pytestmark = pytest.mark.usefixtures("one_core")
GAMMA, ERROR = 0.99, 1e-6


def storm_model(mdp, order):
    """Storm's form of a grid whose state `order[i]` is numbered i, and whose goals are absorbing."""
    stormpy = pytest.importorskip("stormpy")
    n, ended = mdp.n_states, mdp.terminal[mdp.pair_state]
    outcome_pair = np.repeat(np.arange(mdp.n_pairs), np.diff(mdp.first_outcome))
    target = np.where(ended[outcome_pair], mdp.pair_state[outcome_pair], mdp.next_state)
    place, rows = np.argsort(order), (4 * order[:, None] + np.arange(4)).ravel()
    matrix = sparse.csr_array((mdp.probability, (outcome_pair, place[target])), shape=(4 * n, n))[rows].tocoo()
    builder = stormpy.datastructures.SparseMatrixBuilder[float](
        rows=4 * n, columns=n, entries=matrix.nnz, has_custom_row_grouping=True, row_groups=n
    )
    builder.add_next_values(matrix.row.tolist(), matrix.col.tolist(), matrix.data.tolist(), range(0, 4 * n, 4))
    labels = stormpy.models.StateLabeling(n)
    for label, states in (("init", mdp.start), ("goal", mdp.goal)):
        labels.add_label(label)
        for state in np.flatnonzero(states):
            labels.add_label_to_state(label, int(place[state]))
    return stormpy, builder.build(), labels, np.where(ended, 0, mdp.expected_reward)[rows].tolist()


def reading_order(mdp):
    return np.lexsort(mdp.coordinates.T[::-1])


@pytest.mark.parametrize("kind", ["open", "mirrored"])
class TestExactAbstraction:
    @pytest.mark.parametrize("matching", ["one-to-one", "onto"])
    def test_gridabs(self, timed, enter, kind, matching):
        timed(lambda mdp: gridabs.abstract(mdp, Exact(matching)), model(kind, 1000))
        enter(f"exact abstraction, 1000x1000 {kind}", 8, f"gridabs, {matching}")

    @pytest.mark.parametrize("by_signature", [False, True])
    def test_storm(self, timed, enter, kind, by_signature):
        mdp = model(kind, 1000)
        stormpy, matrix, labels, _ = storm_model(mdp, reading_order(mdp))
        theirs = stormpy.models.SparseMdp[float](stormpy.models.SparseModelComponents[float](matrix, labels))
        options, goal = stormpy.transformations.BisimulationOptions(), stormpy.parse_properties('"goal"')
        options.prefer_signature_refinement = by_signature
        quotient = timed(lambda: stormpy.transformations.perform_bisimulation(theirs, goal, options=options), rounds=2)
        assert quotient.nr_states == len(gridabs.abstract(mdp, Exact("onto")))
        enter(f"exact abstraction, 1000x1000 {kind}", 8, "Storm, by signature" if by_signature else "Storm")


@pytest.mark.parametrize("slip", [0, 0.2])
@pytest.mark.parametrize("kind", ["open", "walls"])
class TestSolving:
    @pytest.mark.parametrize("tolerance", [ERROR, 0])
    def test_gridabs(self, timed, enter, kind, slip, tolerance):
        timed(lambda mdp: gridabs.solve(mdp, GAMMA, tolerance=tolerance), model(kind, 316, slip=slip), rounds=10)
        enter(f"solving 316x316 {kind}, slip {slip}", 2, f"gridabs, tolerance {tolerance}")

    @pytest.mark.parametrize("order", ["reading", "reversed", "breadth-first"])
    def test_storm(self, timed, enter, kind, slip, order):
        mdp = model(kind, 316, slip=slip)
        orders = {"reading": reading_order(mdp), "breadth-first": np.arange(mdp.n_states)}
        states = orders.get(order, orders["reading"][::-1])
        stormpy, matrix, labels, rewards = storm_model(mdp, states)
        paid = {"": stormpy.models.SparseRewardModel[float](optional_state_action_reward_vector=rewards)}
        theirs = stormpy.models.SparseMdp[float](stormpy.models.SparseModelComponents[float](matrix, labels, paid))
        query, environment = stormpy.parse_properties(f"Rmax=? [Cdiscount={GAMMA}]")[0], stormpy.Environment()
        environment.solver().min_max().precision = stormpy.Rational(ERROR)
        environment.solver().min_max().relative_termination_criterion = False
        result = timed(lambda: stormpy.model_checking(theirs, query, environment=environment), rounds=3)
        values = [float(result.get_value(state)) for state in range(mdp.n_states)]
        assert np.abs(values - gridabs.solve(mdp, GAMMA).values[states]).max() < 10 * ERROR
        enter(f"solving 316x316 {kind}, slip {slip}", 2, f"Storm, {order} order")

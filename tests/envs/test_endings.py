"""Rewards, goals and endings are read as the user meant them."""

import dataclasses

import gymnasium as gym
import numpy as np
import pytest
from scipy import sparse

import gridabs
from gridabs import MDP, GridAbsError, from_arrays
from gridabs.errors import LimitError

FORK = np.array([[[0, 1, 0], [0, 0, 0], [0, 0, 0]], [[0, 0, 1], [0, 0, 0], [0, 0, 0]]])  # [A, S, S]


def textbook_world():
    """Russell and Norvig's 4x3 world: its transitions [S, A, S], its rewards [S], and the number of each cell."""
    cells = [(x, y) for x in range(4) for y in range(3) if (x, y) != (1, 1)]
    number = {cell: index for index, cell in enumerate(cells)}
    chances = np.zeros((11, 4, 11))
    for x, y in cells:
        for action, (dx, dy) in enumerate([(0, 1), (0, -1), (-1, 0), (1, 0)]):
            for chance, (mx, my) in ((0.8, (dx, dy)), (0.1, (dy, dx)), (0.1, (-dy, -dx))):
                chances[number[x, y], action, number.get((x + mx, y + my), number[x, y])] += chance
    rewards = np.full(11, -0.04)
    rewards[[number[3, 2], number[3, 1]]] = 1, -1
    return chances, rewards, number


def test_a_terminal_states_reward_is_paid():
    mdp = from_arrays(FORK, [-0.04, -1, 1], terminal=[1, 2], gamma=1)
    solution = gridabs.solve(mdp)
    assert (solution.start_value, solution.policy[0]) == (pytest.approx(0.96), 1)
    assert mdp.goal.tolist() == [False, False, True]


def test_the_textbook_world_at_any_discount():
    chances, rewards, number = textbook_world()
    ends = [number[3, 2], number[3, 1]]
    mdp = from_arrays(chances, rewards, terminal=ends)
    assert np.flatnonzero(mdp.goal).tolist() == [number[3, 2]]
    for solution in (
        gridabs.solve(from_arrays(chances, rewards, terminal=ends, gamma=1)),
        gridabs.solve(mdp, gamma=1),
        gridabs.solve(gridabs.load(mdp, gamma=1)),
    ):
        assert solution.start_value == pytest.approx(0.705, abs=5e-4)


def test_one_reward_throughout_is_the_cost_of_a_move():
    for rewards in (-np.ones(3), -np.ones((3, 2)), -np.ones((2, 3, 3))):
        assert gridabs.solve(from_arrays(FORK, rewards, terminal=[1, 2], gamma=1)).start_value == -1


def test_a_reward_that_would_be_lost_is_refused():
    chances, rewards, number = textbook_world()
    by_pair = rewards[:, None].repeat(4, 1)
    for given in (by_pair, by_pair[..., None].repeat(11, 2)):
        with pytest.raises(GridAbsError, match="terminal state 9 has the reward -1"):
            from_arrays(chances, given, terminal=[number[3, 2], number[3, 1]])
    with pytest.raises(GridAbsError, match="cannot start in a terminal state that pays"):
        from_arrays(FORK, [0, -1, 1], terminal=[1, 2], start=[0.5, 0, 0.5])


@pytest.mark.parametrize("seed", range(30))
def test_arrays_have_the_values_of_an_independent_solver(seed):
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet(np.full(7, 0.3), (7, 3))
    rewards, ends, gamma = rng.normal(size=7), np.arange(7) >= rng.integers(4, 7), rng.choice([0.5, 0.9])
    values = np.zeros(7)
    for _ in range(400):
        values = rewards + gamma * np.where(ends, 0, (chances @ values).max(axis=1))
    solution = gridabs.solve(from_arrays(chances, rewards, terminal=ends), gamma)
    assert solution.values[~ends] == pytest.approx(values[~ends])


class Table(gym.Env):
    def __init__(self, table):
        self.P, self.state = table, 0
        self.initial_state_distrib = np.eye(len(table))[0]
        self.observation_space = gym.spaces.Discrete(len(table))
        self.action_space = gym.spaces.Discrete(len(table[0]))

    def reset(self, *, seed=None, options=None):
        self.state = 0
        return 0, {}

    def step(self, action):
        _, self.state, reward, ends = self.P[self.state][action][0]
        return self.state, reward, ends, False, {}


def test_naming_a_goal_keeps_the_reward_of_its_ending():
    assert gridabs.solve(gridabs.load(Table([[[(1, 1, 0, False)]], [[(1, 1, 1, True)]]]), goal=[1])).start_value == 0.85


def test_a_fall_into_the_goals_own_sink_is_not_solved():
    moves = [[(1, 1, -100, True)], [(1, 1, -1, True)], [(1, 1, -2, True)], [(1, 0, -2, False)]]
    mdp = gridabs.load(Table([moves, [[(1, 1, 0, True)]] * 4]))
    assert [mdp.goal[mdp.outcomes(0, action)[0][1]] for action in range(3)] == [False, True, True]


def test_an_ending_belongs_to_its_move():
    env = Table([[[(1, 0, 0, True)], [(1, 1, 0, False)]], [[(1, 1, 1, True)], [(1, 1, 0, False)]]])
    mdp = gridabs.load(env)
    assert gridabs.solve(mdp).start_value == 0.85
    assert not gridabs.play(mdp, lambda mdp, abstraction, rng: lambda state: 0, episodes=1).solved[0]
    assert gridabs.play(mdp, "astar", episodes=1).mean == 0.85
    wrapped = gridabs.AbstractionWrapper(env, "exact")
    wrapped.reset()
    assert [wrapped.step(action)[1:3] for action in (1, 0)] == [(0, False), (1, True)]


def test_losing_into_the_state_of_a_win_is_not_solving():
    mdp = gridabs.load(Table([[[(1, 1, -1, True)], [(1, 1, 1, True)]], [[(1, 1, 0, True)]] * 2]))
    solved = [gridabs.play(mdp, lambda *_, a=action: lambda state: a, episodes=1).solved[0] for action in (0, 1)]
    assert solved == [False, True]


@pytest.mark.parametrize("seed", range(40))
def test_tables_have_the_values_of_an_independent_solver(seed):
    rng = np.random.default_rng(seed)

    def move():
        return [(p, int(rng.integers(6)), rng.integers(-2, 3), rng.random() < 0.3) for p in rng.dirichlet([1, 1])]

    table, values = [[move(), move()] for _ in range(6)], np.zeros(6)
    for _ in range(250):
        values = [
            max(sum(p * (reward + (0 if ends else 0.85 * values[s])) for p, s, reward, ends in move) for move in moves)
            for moves in table
        ]
    assert gridabs.solve(gridabs.load(Table(table))).start_value == pytest.approx(values[0])


@pytest.mark.parametrize(("rewards", "goals"), [((1, -1), [1]), ((0, 1), [2]), ((-1, -9), [1]), ((2, 1), [1, 2])])
def test_goals_are_the_best_endings(rewards, goals):
    mdp = MDP.from_outcomes([0, 0], [0, 1], [1, 2], [1, 1], rewards, terminal=[1, 2])
    assert np.flatnonzero(mdp.goal).tolist() == goals


def test_a_hole_beside_the_goal_is_no_goal_under_expected_rewards():
    lake = gridabs.load("FrozenLake8x8-v1")
    chances, rewards = np.zeros((64, 4, 64)), np.zeros((64, 4))
    for state, action in np.ndindex(64, 4):
        for chance, target, reward in lake.outcomes(state, action):
            chances[state, action, target] += chance
            rewards[state, action] += chance * reward
    assert np.flatnonzero(from_arrays(chances, rewards, terminal=lake.terminal).goal).tolist() == [63]


@pytest.mark.parametrize(
    "chances", [[0.333333] * 3, [0.333] * 3, [0.1667] * 6, np.float32([0.33333] * 3), [0.142857] * 7]
)
def test_rounded_probabilities_are_read_as_meant(chances):
    n = len(chances)
    mdp = MDP.from_outcomes([0] * n, [0] * n, range(n), chances, [0] * n, terminal=list(range(1, n)), start=chances)
    assert mdp.probability == pytest.approx(1 / n, rel=1e-14)
    assert mdp.start == pytest.approx(1 / n, rel=1e-6)


@pytest.mark.parametrize("chances", [[0.5, 0.49], [0.5, 0.499], [0.333333, 0.6661], [0.5, 0.50001234]])
def test_a_wrong_sum_is_not_taken_for_rounding(chances):
    with pytest.raises(GridAbsError, match="sum to"):
        MDP.from_outcomes([0, 0], [0, 0], [0, 1], chances, [0, 0], terminal=[1])


def test_a_model_does_not_change_with_what_it_was_made_of():
    mdp = gridabs.load(["S.G"])
    table, own, facts = np.ones((2, len(mdp.reward))), np.ones(len(mdp.reward)), [["a"], ["b"], ["c"]]
    view = table[1]
    view.flags.writeable = False
    models = [dataclasses.replace(mdp, reward=given, facts=facts) for given in (table[0], view, own)]
    table *= 10
    own *= 10
    facts[0].append("d")
    assert all(model.reward.max() == 1 and list(model.facts[0]) == ["a"] for model in models)


def test_a_huge_sparse_matrix_is_refused_at_once():
    huge = sparse.coo_array(([1.0], ([0], [0])), shape=(10**9, 10**9))
    for arguments in ((huge, [0]), ([huge], [0]), (FORK, huge)):
        with pytest.raises(LimitError):
            from_arrays(*arguments)

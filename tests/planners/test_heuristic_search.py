import dataclasses

import numpy as np
import pytest

import gridabs
from gridabs.envs import blocksworld
from gridabs.planners import AStar, Greedy, landmarks
from gridabs.scores.savings import states_saved
from tests import naive
from tests.models import grid, open_grid, random_grid, random_mdp, random_partition


def deterministic_model(seed):
    if seed % 3 == 0:
        return random_grid(seed)
    if seed % 3 == 1:
        return blocksworld.generate(3, seed=seed)
    mdp = random_mdp(seed, stochastic=False)  # with coordinates that moves jump across, and often several goals
    return dataclasses.replace(mdp, coordinates=np.random.default_rng(seed).integers(50, size=(mdp.n_states, 2)))


@pytest.mark.parametrize("seed", range(60))
def test_plans_are_valid_and_a_star_is_shortest(seed):
    mdp = deterministic_model(seed)
    for start in range(mdp.n_states):
        if (shortest := naive.steps_to_goal(mdp, start)) is None:
            with pytest.raises(gridabs.GridAbsError, match="no goal can be reached"):
                AStar().search(mdp, start=start)
            continue
        for planner in (AStar(), AStar("blind"), AStar(landmarks=True), Greedy(), Greedy(landmarks=True)):
            for grouping in (None, random_partition(mdp, start)):
                plan = planner.search(mdp, grouping, start=start)
                reached = [mdp.outcomes(s, a)[0][1] for s, a in zip(plan.states, plan.actions, strict=False)]
                assert plan.states.tolist() == [start, *reached] and mdp.goal[plan.states[-1]]
                assert not mdp.terminal[plan.states[:-1]].any()
                assert len(plan) == shortest or planner.name == "greedy"
        needed = {state for state in range(mdp.n_states) if naive.steps_to_goal(mdp, start, without=state) is None}
        assert set(landmarks(mdp, start)) == needed


def naive_costs(mdp):
    least = np.where(mdp.goal, 0, np.inf)
    acting = ~mdp.terminal[mdp.pair_state]
    for _ in range(mdp.n_states):
        np.minimum.at(least, mdp.pair_state[acting], (mdp.cost + least[mdp.next_state])[acting])
    return least


@pytest.mark.parametrize("seed", range(45))
def test_with_costs_a_star_is_cheapest_under_any_heuristic_that_is_not_too_high(seed):
    rng = np.random.default_rng(seed)
    mdp = deterministic_model(seed)
    mdp = dataclasses.replace(mdp, cost=rng.choice([0, 0.5, 1, 7], mdp.n_pairs) + seed % 2)
    least = naive_costs(mdp)
    uneven = least * rng.uniform(0.01, 1, mdp.n_states)  # and so not consistent
    planners = [AStar(), AStar("blind"), AStar(landmarks=True), AStar(uneven), AStar(uneven.__getitem__)]
    for start in range(mdp.n_states):
        for planner in [*planners, Greedy(), Greedy(uneven)]:
            for grouping in (None, random_partition(mdp, start)):
                if least[start] == np.inf:
                    with pytest.raises(gridabs.GridAbsError, match="unsolvable"):
                        planner.search(mdp, grouping, start=start)
                    continue
                plan = planner.search(mdp, grouping, start=start)
                pairs = list(map(mdp.pair, plan.states, plan.actions))
                assert plan.states.tolist() == [start, *mdp.next_state[pairs]]
                assert mdp.goal[plan.states[-1]]
                assert plan.cost == mdp.cost[pairs].sum()
                assert plan.cost == least[start] or planner.name == "greedy"


def test_a_heuristic_of_ones_own():
    mdp = open_grid(20)
    asked = []

    def perfect(state):
        asked.append(state)
        return 38 - mdp.coordinates[state].sum()

    plan = AStar(perfect).search(mdp)
    assert (plan.cost, plan.expanded) == (38, 38)
    assert len(set(asked)) == len(asked) < 120
    assert gridabs.play(mdp, AStar(mdp.steps_to(mdp.goal)), episodes=4).steps.tolist() == [38] * 4
    wrong = {"at least 0": [-1], "each of the 400": [1], "gave nan": lambda _: np.nan, "ZeroDiv": lambda _: 1 / 0}
    for message, heuristic in wrong.items():
        with pytest.raises(gridabs.GridAbsError, match=message):
            AStar(heuristic).search(mdp)


def test_no_published_grouping_spoils_a_plan(thesis_groupings):
    for mdp, clusters, _ in thesis_groupings:
        played = gridabs.play(mdp, AStar(), clusters, episodes=1)
        assert played.solved[0] and played.steps[0] == naive.steps_to_goal(mdp, 0)


def test_better_heuristics_expand_fewer_states():
    mdp = open_grid(20)
    assert AStar("manhattan").search(mdp).expanded == AStar().search(mdp, gridabs.abstract(mdp)).expanded == 38
    assert AStar("blind").search(mdp).expanded == 399
    assert states_saved(mdp, gridabs.abstract(mdp)) == 360 and states_saved(mdp, [range(400)]) == 0
    blocks = blocksworld.generate(5)
    assert AStar("goal_count").search(blocks).expanded < AStar("blind").search(blocks).expanded


def test_a_heuristic_that_does_not_help_is_dropped():
    mdp = gridabs.load(gridabs.envs.maze(301))
    auto, manhattan, blind = (AStar(heuristic).search(mdp) for heuristic in ("auto", "manhattan", "blind"))
    assert len(auto) == len(manhattan) == mdp.steps_to(mdp.goal)[0]
    assert 5000 < manhattan.expanded < blind.expanded == auto.expanded - 5000


def test_landmarks_keep_the_search_out_of_dead_ends():
    mdp = grid("S....... ........ ........ .XXXXXXX ......X. XXXXX.X. .......G")
    assert AStar(landmarks=True).search(mdp).expanded < AStar().search(mdp).expanded


def test_what_it_cannot_search_is_refused():
    with pytest.raises(gridabs.GridAbsError, match=r"deterministic.*use graph or mcts"):
        gridabs.play(open_grid(3, slip=0.1), AStar())
    with pytest.raises(gridabs.GridAbsError, match="needs facts"):
        AStar("goal_count").search(open_grid(3))

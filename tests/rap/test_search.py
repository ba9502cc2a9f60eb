import importlib.util
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest

import gridabs
from benchmarks import rap_blocksworld as benchmark
from gridabs.envs import blocksworld
from gridabs.errors import InputError
from gridabs.planners import rap


def script(path):
    spec = importlib.util.spec_from_file_location("script", Path(__file__).parents[2] / path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class Words:
    """States are words, grown a letter at a time. `rewards` has each word's cheap and full reward."""

    def __init__(self, rewards, ends):
        self.rewards, self.ends, self.stepped = rewards, ends, []

    def initial(self):
        return ""

    def actions(self, state):
        return {word[-1]: cheap for word, (cheap, _) in self.rewards.items() if word[:-1] == state}

    def step(self, state, action, cheap):
        self.stepped.append(state + action)
        return state + action, self.rewards[state + action][1]

    def is_terminal(self, state):
        return state in self.ends


def words():
    rewards = {"a": (0.9, 0.1), "aa": (0.2, 0.2), "ab": (0.3, 0.4), "b": (0.6, 0.45), "ba": (0.1, 0.1)}
    return Words(rewards, {"aa", "ab", "ba"})


def test_the_first_iterations_by_hand():
    # A greedy rollout returns 0.5. Then b's cheap 0.6 wins, and its 0.55 keeps it ahead until exploration turns to a.
    task = words()
    tree = rap.search(task, depth=2, iterations=4, along=sum, over=fmean)
    assert task.stepped == ["a", "ab", "b", "ba"]
    a, b = tree.root.children
    assert (a.returns, b.returns) == (pytest.approx([0.5, 0.5]), pytest.approx([0.55, 0.55]))
    assert [node.state for node in tree.best()] == ["b", "ba"]


def test_each_node_is_stepped_once_and_credited_once_to_an_answer():
    task = words()
    tree = rap.search(task, depth=2, iterations=50)
    assert sorted(task.stepped) == sorted(task.rewards)
    assert tree.root.children[0].value == pytest.approx(0.25)
    assert list(tree.aggregate(lambda word: word[0]).items()) == [("a", pytest.approx(0.7)), ("b", pytest.approx(0.55))]
    assert tree.aggregate({"aa": 1, "ab": 2}.get) == pytest.approx({1: 0.3, 2: 0.5})


def test_depth_limit_dead_end_and_terminal_root():
    assert rap.search(words(), depth=1).best() is None
    assert rap.search(Words({"a": (0, 0)}, ()), depth=5).best() is None
    assert rap.search(Words({}, {""}), depth=5).best() == []
    with pytest.raises(InputError):
        rap.search(words(), depth=0)


def test_the_reward_of_a_move():
    mdp = blocksworld.generate(4, seed=1)
    for state in range(mdp.n_states):
        task = rap.MDPTask(mdp, 0, lambda state, actions: [3] * len(actions), lambda *_, state=state: state)
        met = len(set(mdp.goal_facts) & set(mdp.facts[state])) / len(mdp.goal_facts)
        assert task.step(0, 0, task.actions(0)[mdp.actions(0)[0]]) == (
            state,
            1.5 + (100 if mdp.goal[state] else met) / 2,
        )


@pytest.mark.parametrize(
    ("answers", "expected", "left"),
    [("aaaaabbb", ("a", 1), 3), ("abbcabdb", ("b", 0.5), 0), ("abaaaabb", ("a", 5 / 6), 2)],
)
def test_confidence_stops_when_the_winner_is_settled(answers, expected, left):
    remaining = iter(answers)
    assert rap.confidence(remaining.__next__) == expected
    assert len(list(remaining)) == left


def test_how_readily_the_model_says_yes_does_not_matter(planbench):
    def solved(readiness):
        for index, (mdp, length) in enumerate(planbench[::2]):
            task = benchmark.scripted_task(mdp, (0, index))
            shifted = replace(task, scores=lambda *asked, task=task: np.add(task.scores(*asked), readiness))
            yield benchmark.search_solves(shifted, length)

    neutral = list(solved(0))
    assert 20 < sum(neutral) < 90
    assert list(solved(-2)) == list(solved(2)) == neutral


def test_search_beats_following_the_same_scorer(planbench):
    tasks = [(benchmark.scripted_task(mdp, (0, index)), length) for index, (mdp, length) in enumerate(planbench)]
    greedy = [benchmark.greedy_solves(*task) for task in tasks]
    searched = [benchmark.search_solves(*task) for task in tasks]
    assert all(found for found, followed in zip(searched, greedy, strict=True) if followed)
    assert sum(searched) >= 1.15 * sum(greedy) > 0
    for (task, length), found in zip(tasks, searched, strict=True):
        moves = iter([node.action for node in rap.search(task, depth=length).best() or ()])
        played = gridabs.play(
            task.mdp, lambda *_, moves=moves: lambda state: next(moves, None), episodes=1, max_steps=length
        )
        assert played.solved[0] == found

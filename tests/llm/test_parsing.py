import json

import numpy as np
import pytest

from gridabs.providers.llm import parse_groups

GROUPS = [[0, 4], [1, 2, 5], [3]]
LIST = "[[0, 4], [1, 2, 5], [3]]"
OTHER = "[[0, 1], [2, 3], [4, 5]]"

READ = [
    LIST,
    f"```python\ngroups = {LIST}\n```",
    f"<think>Maybe {OTHER}, or [[0, 1</think>\n{LIST}",
    f"Maybe {OTHER}.</think>{LIST}",
    f"My first try is {OTHER}.\n\nThe final answer is:\n{LIST}",
    f"{LIST}\n\nIn other words:\n\n{LIST}",
    f"The clusters are {LIST}. States 0 and 4 mirror each other.",
    "[\n  [0, 4],  # corners\n  [1, 2, 5],  # edges\n  [3],\n]",
    '[["0", "4"], [], [1, "X", 2, 5, ?], [3]]',
    "((0, 4), (1, 2, 5), (3,))",
    r"$\boxed{\{\{0, 4\}, \{1, 2, 5\}, \{3\}\}}$",
    r"\[ \boxed{[[0, 4], [1, 2, 5], [3]]} \]",
    '{"a": [0, 4], "b": [1, 2, 5], "c": [3]}',
    f'{{"rationale": "They are mirrored.", "clusters": {LIST}}}',
    '[{"id": 7, "states": [0, 4]}, {"id": 8, "states": [1, 2, 5]}, {"id": 9, "states": [3], "goal": true}]',
    "A: {0, 4}\nB: {1, 2, 5}\nC: {3}",
    "A: {0, 4}\r\nB: {1, 2, 5}\r\nC: {3}\r\n",
    "{0, 4}, {1, 2, 5}, {3}",
    "The clusters are {0, 4}, {1, 2, 5} and {3}.",
    "| Group | States | Why |\n|---|---|---|\n| 1 | 0, 4 | corners |\n| 2 | 1, 2, 5 | edges |\n| 3 | 3 | goal |",
    f"[THINK]Maybe {OTHER}[/THINK]Here you go: {LIST}\nThat makes 3 groups of the 6 states.",
    "0, 4; 1, 2, 5; 3",
    "1. [0, 4]\n2. [1, 2, 5]\n3. [3]",
    "- **Cluster 10**: States 0 and 4\n- **Cluster 11**: States 1, 2, and 5\n- **Cluster 12**: State 3 (the goal)",
    "### Group A\n[0, 4]\nThese are corners.\n\n### Group B\n[1, 2, 5]\n\n### Group C\n[3]",
    "Cluster 1: corners\n  - States: 0, 4\nCluster 2: edges\n  - States: 1, 2, 5\nCluster 3: goal\n  - States: 3",
    "Group 1: 0, 1\nGroup 2: 2, 3, 4, 5\n\nThe final grouping:\nGroup 1: 0, 4\nGroup 2: 1, 2, 5\nGroup 3: 3",
    f"My first try is {OTHER}.\n\nMy final answer is this:\n\nGrouping by symmetry:\n{LIST}",
    "```\n0 2 4\n1 X 6\n3 5 7\n```\n\nThe groups:\nA: {0, 4}\nB: {1, 2, 5}\nC: {3}",
    f'The grid is:\n[[0, 2, 4], [1, "X", 5], [3, "X", "X"]]\n\nThe final grouping:\n{LIST}',
]

# Each of these has a plausible reading that is wrong.
DECLINED = [
    "",
    "[]",
    "There are 6 states, and the goal is 3.",
    "[0, 0, 1, 1, 2, 0]",
    "0, 1, 2",
    '{"0": 0, "1": 0, "2": 1}',
    "0: 0\n1: 0\n2: 1",
    "State 0: [1, 2]\nState 1: [0, 3]",
    "Start: 0\nGoal: 5",
    "[[0, 4], [1, 2",
    "Cluster 1: [0, 4]\nCluster 2: [1, 2]\nCluster 3:",
    "Cluster 1: 0, 4\nCluster 2: 1, 2,",
    f"<think>It could be {LIST}",
    "[[0, 1.5], [2]]",
    "[[0-3], [4, 5]]",
    "[[0, 1, ..., 4], [5]]",
    "Cluster 1: 0 - 3\nCluster 2: 4, 5",
    "[[[0, 1], [2]], [[3], [4, 5]]]",
    "[(0, 0), (0, 1), (1, 1)]",
    "Cluster 1: (0, 0), (0, 1)\nCluster 2: (1, 0), (1, 1)",
    "Cluster 1: [(0, 1), (2, 3)]",
    "Cluster 1: [0, 4]\nCluster 2: [1, 2]\nCluster 3: all the others",
    "Corners: [0, 4]\nSides: [1, 2]\nCentre: everything else",
    "Cluster 1: [0, 4]\nCluster 2: [1, 2]\nThe goal, state 3, stands alone.",
    "Cluster 1: the start, with 3\nCluster 2: [0, 4]\nCluster 3: [1, 2]",
    "Group 1:\n[0]\n[4]\n\nGroup 2:\n[1]\n[2]",
    "Corners:\n- 0\n- 4\n\nSides:\n- 1\n- 2",
    "Corners:\n- State 0\n- State 4\n\nSides:\n- State 1\n- State 2",
    "Cluster 1: 0, 4,\n5, 6\nCluster 2: 1, 2",
    "0, 4, 5,\n6, 7, 8",
    f"{LIST}\nWait, that is wrong.",
    f"{LIST}\nHowever, state 5 should join the first group.",
    f"{LIST}\nOn second thought, merge the last two groups.",
    f"{LIST}\nA better grouping puts 3 with 0.",
    f"Final answer:\n{LIST}\nBy colour:\n{OTHER}",
    f"{LIST}\nOr rather:\n```\n0 1 2\n3 4 5\n```",
    f"Option 1: {LIST}\nOption 2: {OTHER}",
    f"{LIST} or {OTHER}",
    f"Final answer: {LIST}\nA coarser answer would be {OTHER}",
    f"The answer should look like this, for example: {LIST}",
    f"The map is {OTHER}. I cannot find any symmetry.",
    f'{{"goal": 5, "grid": {OTHER}, "start": 0}}',
    f'```json\n{{"goal": 5, "grid": {OTHER}, "start": 0}}\n```\nAll states are alike.',
    '{"obstacles": [1, 2], "goal": [5], "start": [0]}',
    "Row 1: [0, 2, 4]\nRow 2: [1, 3, 5]",
    "The neighbours of each state:\n0: [1, 2]\n1: [0, 3]",
    f"def group():\n    return {LIST}",
    f"groups = {LIST}\ngroups.append([])\ngroups[0].pop()",
    f"{LIST} + [[6]]",
    "Cluster 1: [0, 4]\nCluster 2: [1, 2]\nSingletons: [3, 5]",
    "Cluster 1: [0, 4]\nCluster 2: [1, 2]\nClusters 3-4: 3, 5",
    '{"pairs": [0, 4], "singletons": [1, 2]}',
    "Equivalent: [0, 4]\nNot equivalent: [1, 2]",
    "Group 1: [0, 4]\nGroup 2: [1, 2, 5] (excluding 5)",
    "All states: [0, 1, 2]\nGroup 1: [0]\nGroup 2: [1, 2]",
    "These states are equivalent:\n- 1\n- 3",
    "0: 1, 3\n1: 0, 2",
    '{"1": [3], "2": [6], "5": [7]}',
    f"My answer is {LIST}.\nA naive answer would be {OTHER}.",
    f"{LIST}\nTherefore the symmetric pairs are:\n[[0, 4]]",
    f"To group the states, look at the grid:\n{OTHER}",
    f"Cluster labels for each cell:\n{OTHER}",
    f"Invalid grouping: {OTHER}",
    f"The grouping {OTHER} isn't right.",
    f"Clusters: {OTHER}. However, the centre state must be split off.",
    f"[THINK]The answer is {OTHER}[/THINK] I cannot decide.",
    "[" * 100_000 + "]" * 100_000,
]


@pytest.mark.parametrize("reply", READ)
def test_reads(reply):
    assert parse_groups(reply) == GROUPS


@pytest.mark.parametrize("reply", DECLINED, ids=lambda reply: reply[:60])
def test_declines(reply):
    assert parse_groups(reply) is None


def test_a_list_of_neighbours_is_no_grouping():
    assert parse_groups('{"0": [1, 2], "1": [0, 3], "2": [0, 3]}') is None


def test_a_comment_may_give_a_distance_but_no_state():
    assert parse_groups("[\n[0],  # distance 2\n[1, 2]  # 1 step away\n]") == [[0], [1, 2]]
    assert parse_groups("[\n[0],  # and 3\n[1, 2]\n]") is None


def test_repairs_nothing():
    assert parse_groups("[[3, 3, 99], [-1, 3]]") == [[3, 3, 99], [-1, 3]]


def test_thesis_replies(reference_data):
    rows = [json.loads(line) for line in (reference_data / "thesis/replies.jsonl").read_text().splitlines()]
    results = [(parse_groups(row["reply"]), row["intended"]) for row in rows]
    assert [found for found, intended in results if found not in (None, intended)] == []
    assert sum(found is not None for found, _ in results) >= 0.75 * len(rows)


def test_a_list_cut_anywhere_is_declined():
    for reply in READ[:2] + READ[7:10] + READ[12:15]:
        last = max(map(reply.rfind, "])}"))
        assert {parse_groups(reply[:end]) is None for end in range(last + 1)} == {True}


def test_any_text_is_survived():
    rng = np.random.default_rng(0)
    pieces = [*'[](){},;:"\n -#', "0", "12", "X", "Cluster 1", "</think>", "states", "\u0663", "9" * 5000]
    for _ in range(2000):
        groups = parse_groups("".join(rng.choice(pieces, rng.integers(1, 12))))
        assert groups is None or all(group and all(type(state) is int for state in group) for group in groups)


def test_two_records_with_one_label_are_declined():
    assert parse_groups('[{"group": 0, "states": [0]}, {"group": 0, "states": [1]}]') is None
    assert parse_groups('[{"group": 0, "states": [0]}, {"group": 1, "states": [1]}]') == [[0], [1]]

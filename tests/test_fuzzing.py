"""Seeded fuzzing of the parsers. GRIDABS_FUZZ_CASES sets how many inputs each gets."""

import contextlib
import os
import random

import pytest

import gridabs
from gridabs.envs import blocksworld
from gridabs.providers.llm import parse_groups
from gridabs.sources.pddl import from_pddl

CASES = int(os.environ.get("GRIDABS_FUZZ_CASES", "2000"))
PIECES = [*" \t\r\n,;\"'()[]{}:#@-.?XGSHFwgaT0123456789\0﻿  é٣²\ud800", "9" * 5000, "<think>", "```"]


def mutants(samples, count):
    rng = random.Random(0)
    for _ in range(count):
        text = rng.choice(samples)
        for _ in range(rng.randint(1, 4)):
            start = rng.randrange(len(text) + 1)
            end, other = start + rng.choice([0, 0, 1, 1, 3, 20]), rng.choice(samples)
            borrowed = other[(at := rng.randrange(len(other))) : at + rng.randrange(30)]
            text = (
                text[:start] + rng.choice(["", borrowed, rng.choice(PIECES) * rng.choice([1, 1, 1, 40])]) + text[end:]
            )
        yield text


def test_maps():
    samples = [
        "S..X\n.X..\n...G\n",
        "My map\n\n. X .\n. . .\nX . G\n",
        "SFFF\nFHFH\nHFFG",
        "a-w\n-lg\n",
        "#####\n#s  #\n# #g#\n#####\n",
        'S;.;X\r\n.;".";G\r\n',
        "type octile\nheight 2\nwidth 3\nmap\n.@T\nS.G\n",
    ]
    read = 0
    for text in mutants(samples, CASES):
        with contextlib.suppress(gridabs.GridAbsError):
            grid = gridabs.GridMap.from_text(text, **({"start": (0, 0), "goal": (1, 2)} if "octile" in text else {}))
            mdp = gridabs.load(grid)
            read += 1
            assert gridabs.GridMap.from_text(grid.to_text()) == grid, text
            assert mdp.steps_to(mdp.goal)[0] > 0, text
    assert read > CASES / 20


def test_replies():
    samples = [
        "<think>maybe [[0, 1, 2]]</think>\nFinal answer:\n```json\n[[0], [1, 2], [3]]\n```",
        "1. **Group A**: {0, 1}\n2. **Group B**: states 2, 3 and 4\n",
        '{"rationale": "by symmetry", "clusters": [[0, 3], [1], [2]]}',
        "| Cluster | States |\n|---|---|\n| 1 | 0-3 |\n| 2 | 4, 5 |\n",
        "\\boxed{\\{\\{0\\}, \\{1, 2\\}\\}}",
    ]
    found = [groups for text in mutants(samples, CASES) if (groups := parse_groups(text)) is not None]
    assert len(found) > CASES / 20
    assert all(type(state) is int for groups in found for group in groups for state in group)


@pytest.mark.parametrize("part", ["problem", "domain"])
def test_pddl(part):
    texts = {"problem": blocksworld.problem(3), "domain": blocksworld.DOMAIN}
    refused = 0
    for text in mutants([texts[part]], count := CASES // 25):  # each may start the translator
        try:
            from_pddl(**{**texts, part: text})
        except gridabs.GridAbsError:
            refused += 1
    assert count / 2 < refused < count

"""Blocksworld: a PDDL domain, and seeded problems for it."""

from itertools import pairwise
from string import ascii_lowercase

import numpy as np

from gridabs._util import checks
from gridabs.mdp import MDP
from gridabs.sources.pddl import from_pddl

__all__ = ["DOMAIN", "generate", "problem"]

DOMAIN = """\
(define (domain blocksworld)
  (:requirements :strips :typing)
  (:types block)
  (:predicates (on ?top ?below - block) (on-table ?b - block) (clear ?b - block) (holding ?b - block) (hand-empty))
  (:action lift
    :parameters (?b - block)
    :precondition (and (hand-empty) (on-table ?b) (clear ?b))
    :effect (and (holding ?b) (not (hand-empty)) (not (on-table ?b)) (not (clear ?b))))
  (:action lift-from
    :parameters (?top ?below - block)
    :precondition (and (hand-empty) (on ?top ?below) (clear ?top))
    :effect (and (holding ?top) (clear ?below) (not (hand-empty)) (not (on ?top ?below)) (not (clear ?top))))
  (:action place
    :parameters (?b - block)
    :precondition (holding ?b)
    :effect (and (hand-empty) (on-table ?b) (clear ?b) (not (holding ?b))))
  (:action place-on
    :parameters (?top ?below - block)
    :precondition (and (holding ?top) (clear ?below))
    :effect (and (hand-empty) (on ?top ?below) (clear ?top) (not (holding ?top)) (not (clear ?below)))))
"""


def problem(blocks: int, *, goals: int | None = None, seed: int = 0) -> str:
    """A problem for `DOMAIN`: random towers that are to be restacked.

    Args:
        blocks: The number of blocks.
        goals: The most facts that the goal names. It is never met at first.
        seed: The same seed gives the same problem.

    Returns:
        The problem in PDDL.
    """
    names = list(ascii_lowercase[: checks.whole("blocks", blocks, 2, len(ascii_lowercase))])
    goals = None if goals is None else checks.whole("goals", goals)
    rng = np.random.default_rng(checks.seed(seed))
    towers = _towers(names, rng)
    initial = _stacked(towers)
    goal: list[str] = []
    while set(goal) <= set(initial):
        goal = _stacked(_towers(names, rng))[:goals]
    initial += [f"(clear {tower[0]}) (on-table {tower[-1]})" for tower in towers]
    return (
        f"(define (problem blocks-{blocks}-{seed})\n"
        "  (:domain blocksworld)\n"
        f"  (:objects {' '.join(names)} - block)\n"
        f"  (:init (hand-empty) {' '.join(initial)})\n"
        f"  (:goal (and {' '.join(goal)})))\n"
    )


def generate(blocks: int, *, goals: int | None = None, seed: int = 0) -> MDP:
    """The model of `problem` with these `blocks`, `goals` and `seed`.

    Eight blocks have up to 695,417 states; nine are past the limit.
    """
    return from_pddl(problem(blocks, goals=goals, seed=seed), DOMAIN)


def _towers(names: list[str], rng: np.random.Generator) -> list[list[str]]:
    """Each from top to bottom."""
    cuts = np.flatnonzero(rng.random(len(names) - 1) < 0.4) + 1
    return [tower.tolist() for tower in np.split(rng.permutation(names), cuts)]


def _stacked(towers: list[list[str]]) -> list[str]:
    return [f"(on {top} {below})" for tower in towers for top, below in pairwise(tower)]

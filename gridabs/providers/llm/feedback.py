"""Telling a model which of its merged states behave differently."""

import json

from gridabs.abstraction import Abstraction, quotient
from gridabs.describing import Description
from gridabs.mdp import MDP

MOST_SHOWN = 5


def conflicts(mdp: MDP, abstraction: Abstraction) -> list[tuple[int, int]]:
    """Two members that behave differently, from each cluster that has such."""
    pair_of = quotient(mdp, abstraction).pair_of

    def behaviour(state: int) -> set[int] | None:
        return None if mdp.terminal[state] else set(pair_of[mdp.first_pair[state] : mdp.first_pair[state + 1]].tolist())

    found = []
    for first, *others in abstraction.clusters:
        usual = behaviour(first)
        found += [(first, other) for other in others if behaviour(other) != usual][:1]
    return found


def feedback_prompt(task: str, mdp: MDP, abstraction: Abstraction, pairs: list[tuple[int, int]]) -> str:
    """One message with the whole task in it: a server shortens a conversation by dropping its first turns."""
    shown = Description(mdp)
    lines = [
        f"- States {one} and {other}. State {one}: {shown.moves(one)}. State {other}: {shown.moves(other)}."
        for one, other in pairs[:MOST_SHOWN]
    ]
    return "\n".join([
        f"{task}\n\nAn earlier answer was {json.dumps(abstraction.clusters)}.",
        "It merges states that differ in their rewards, in the groups that they can move to, or in ending the episode:",
        *lines,
        "Give a corrected grouping of all states, in the form asked for above.",
    ])  # fmt: skip

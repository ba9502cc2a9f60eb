"""Telling a model which of its merged states behave differently."""

import json

from gridabs.abstraction import Abstraction, find_conflicts, quotient
from gridabs.chat.mdp_text import MDPText
from gridabs.mdp import MDP

MOST_SHOWN = 5


def counterexamples(mdp: MDP, abstraction: Abstraction) -> list[tuple[int, int]]:
    """From each cluster that has conflicts, the one between its lowest states."""
    by_cluster: dict[int, tuple[int, int]] = {}
    for one, other in sorted(find_conflicts(quotient(mdp, abstraction)).tolist()):
        by_cluster.setdefault(abstraction.labels[one], (one, other))
    return list(by_cluster.values())


def feedback_prompt(task: str, mdp: MDP, abstraction: Abstraction, pairs: list[tuple[int, int]]) -> str:
    """One message with the whole task in it: a server shortens a conversation by dropping its first turns."""
    shown = MDPText(mdp)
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

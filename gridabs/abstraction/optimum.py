"""A model's own solution, which every score and every tolerance of a provider needs again."""

from typing import Any
from weakref import WeakKeyDictionary

from gridabs.mdp import MDP
from gridabs.solving import Solution, solve

# Only arrays are kept: a Solution refers to its model, and would keep it alive for ever.
_known: WeakKeyDictionary[MDP, dict[str, Any]] = WeakKeyDictionary()


def optimum(mdp: MDP) -> Solution:
    """`solve(mdp)`, with its values and where they are blurred worked out once for as long as `mdp` lives."""
    if mdp not in _known:
        solved = solve(mdp)
        _known[mdp] = {"values": solved.values, "blurred": solved.blurred}
    solution = Solution(mdp, mdp.gamma, _known[mdp]["values"])
    vars(solution).update(_known[mdp])
    return solution

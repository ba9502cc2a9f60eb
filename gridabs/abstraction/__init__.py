"""Partitions of an MDP's states, and the models that they induce."""

from gridabs.abstraction.partition import Abstraction, Clusters, Grouping, as_abstraction
from gridabs.abstraction.quotient import Quotient, quotient
from gridabs.abstraction.refinement import MATCHINGS, Matching, refine
from gridabs.abstraction.translation import Translation, translate
from gridabs.abstraction.weighted import weighted_quotient

__all__ = [
    "MATCHINGS",
    "Abstraction",
    "Clusters",
    "Grouping",
    "Matching",
    "Quotient",
    "Translation",
    "as_abstraction",
    "quotient",
    "refine",
    "translate",
    "weighted_quotient",
]

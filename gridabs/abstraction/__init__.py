"""Partitions of an MDP's states, options over its actions, and the models that they induce."""

from gridabs.abstraction.metric import lax_metric
from gridabs.abstraction.multitime import MultiTimeModel, OptionSolution, multi_time_model, solve_options
from gridabs.abstraction.options import Option, induced_abstraction, induced_options
from gridabs.abstraction.partition import Abstraction, Clusters, Grouping, as_abstraction
from gridabs.abstraction.quotient import Quotient, quotient
from gridabs.abstraction.refinement import MATCHINGS, Matching, refine
from gridabs.abstraction.translation import Translation, ground_policy, translate
from gridabs.abstraction.weighted import weighted_quotient

__all__ = [
    "MATCHINGS",
    "Abstraction",
    "Clusters",
    "Grouping",
    "Matching",
    "MultiTimeModel",
    "Option",
    "OptionSolution",
    "Quotient",
    "Translation",
    "as_abstraction",
    "ground_policy",
    "induced_abstraction",
    "induced_options",
    "lax_metric",
    "multi_time_model",
    "quotient",
    "refine",
    "solve_options",
    "translate",
    "weighted_quotient",
]

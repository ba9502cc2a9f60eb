"""Partitions of an MDP's states, options over its actions, and the models that they induce."""

from gridabs.abstraction.conflicts import find_conflicts, is_exact, wrongly_merged
from gridabs.abstraction.metric import lax_metric
from gridabs.abstraction.options.induced import induced_abstraction, induced_options
from gridabs.abstraction.options.multitime import MultiTimeModel, OptionSolution, multi_time_model, solve_options
from gridabs.abstraction.options.option import Option
from gridabs.abstraction.options.small import OptionModel, option_model
from gridabs.abstraction.partition import Abstraction, Clusters, Grouping, as_abstraction
from gridabs.abstraction.planning import CostlyMerge, costly_merges
from gridabs.abstraction.quotients import Quotient, quotient
from gridabs.abstraction.refinement import MATCHINGS, Matching, refine
from gridabs.abstraction.translation import Translation, ground_policy, translate
from gridabs.abstraction.weighted import weighted_quotient

__all__ = [
    "MATCHINGS",
    "Abstraction",
    "Clusters",
    "CostlyMerge",
    "Grouping",
    "Matching",
    "MultiTimeModel",
    "Option",
    "OptionModel",
    "OptionSolution",
    "Quotient",
    "Translation",
    "as_abstraction",
    "costly_merges",
    "find_conflicts",
    "ground_policy",
    "induced_abstraction",
    "induced_options",
    "is_exact",
    "lax_metric",
    "multi_time_model",
    "option_model",
    "quotient",
    "refine",
    "solve_options",
    "translate",
    "weighted_quotient",
    "wrongly_merged",
]

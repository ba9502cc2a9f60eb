"""PDDL problems as models, under the path that the manual gives."""

from gridabs.sources.pddl import from_pddl, load_pddl

__all__ = ["from_pddl", "load_pddl"]

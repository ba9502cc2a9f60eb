"""The rule language: one Python expression over a state's features, which is parsed and never run as Python."""

from gridabs.features.rules.expression import Expression

__all__ = ["Expression"]

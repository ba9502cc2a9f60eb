"""Asking a language model to group states: the prompts, and the reading of answers."""

from gridabs.providers.llm.parsing import parse_groups
from gridabs.providers.llm.prompts import Composition, Prompt
from gridabs.providers.llm.provider import LLM
from gridabs.providers.llm.repairing import repair

__all__ = ["LLM", "Composition", "Prompt", "parse_groups", "repair"]

"""The learners' names."""

import inspect
from typing import TypeAlias

from gridabs.errors import InputError
from gridabs.learners.own import PythonLearner
from gridabs.learners.tabular import CompiledLearner
from gridabs.plugins import Registry
from gridabs.spec import Spec

Learner: TypeAlias = CompiledLearner | PythonLearner

registry = Registry(
    "learner",
    {"q-learning": "gridabs.learners:QLearning", "sarsa": "gridabs.learners:SARSA", "r-max": "gridabs.learners:RMax"},
)
create = registry.create


def as_learner(learner: Learner | str | Spec) -> Learner:
    """`learner` itself, or the one that it names."""
    found: Learner = create(learner) if isinstance(learner, str | Spec) else learner
    is_unmade = inspect.isclass(learner) and issubclass(learner, CompiledLearner)
    if is_unmade or not (isinstance(found, CompiledLearner) or callable(found)):
        raise InputError(f"expected a learner such as learners.QLearning(), or its name, not {learner!r}")
    return found

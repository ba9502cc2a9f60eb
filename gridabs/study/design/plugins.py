"""A provider or a planner of a study, with its keys and the lanes that its tasks queue for."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from gridabs.chat.backends.names import is_prefix
from gridabs.errors import GridAbsError
from gridabs.learners.names import as_learner
from gridabs.learners.tabular import CompiledLearner
from gridabs.mdp import MDP
from gridabs.planners.base import CompiledPlanner
from gridabs.planners.names import as_planner
from gridabs.plugins import description_of
from gridabs.providers.llm import LLM
from gridabs.providers.rules.transferred import Transferred
from gridabs.study.design.dependence import essence, key_of
from gridabs.study.design.labels import label, planner_factors, provider_label_and_factors
from gridabs.study.design.recipes import REGISTRIES, Recipe, make, refresh
from gridabs.study.keys import digest
from gridabs.study.rows import Factors

# A lane is a resource that tasks queue for. It is a server's URL, or one of these.
CORES = "the cores"
INTERPRETER = "the interpreter"
DEFAULT_SERVER = "the default server"

_COST_WITHOUT_BUDGET = 100


@dataclass(frozen=True, eq=False, repr=False)
class Plugin:
    """A recipe, and what the study has learnt from making it."""

    label: str
    recipe: Recipe
    key: str = ""  # of all that can change a result
    seed: str = ""  # of what it is, apart from wrappers, the wording of its code and the patience of its calls
    lanes: tuple[str, ...] = (INTERPRETER,)
    model: str | None = None  # the LLM that it asks
    calls: int = 0  # of that model for one sample, if every first reply is usable
    concurrency: int = 1  # its calls at once, for each time that a server is listed
    cost: float = 1.0  # simulations a move, where it has such a budget
    commit_each: bool = False  # whether its results are too costly to wait for a shared commit
    factors: Factors = field(default_factory=dict)

    @classmethod
    def of(cls, recipe: Recipe, traits: Factors, servers: list[str]) -> Plugin:
        """Make and examine `recipe`. `traits` are the family and size of its model, and `servers` share its calls."""
        refresh(recipe)
        core = recipe.innermost
        lanes: tuple[str, ...] = (INTERPRETER,)
        if core.built_in and "base_url" in REGISTRIES[core.role].parameters(core.spec.name):
            lanes = tuple(servers or [DEFAULT_SERVER])
        for lane in lanes:
            make(recipe, server_of(lane))  # which checks the address
        server = server_of(lanes[0])
        made = make(recipe, server)
        innermost = make(core, server)

        budget = getattr(made, "simulations", recipe.options.get("simulations"))
        if not isinstance(budget, int):
            budget = None
        if recipe.role == "provider":
            name, factors = provider_label_and_factors(recipe, innermost, traits.get("family"))
        else:
            name = label(recipe.name, recipe.options)
            factors = planner_factors(recipe, budget)
            agent = as_planner(made) if recipe.role == "planner" else as_learner(made)
            if isinstance(agent, CompiledPlanner | CompiledLearner):
                lanes = (CORES,)

        description = description_of(made)
        prefix, _, rest = (description.model or "").partition(":")
        if lanes == (DEFAULT_SERVER,) and rest and is_prefix(prefix):  # each vendor is a server of its own
            lanes = (f"{DEFAULT_SERVER} of {prefix}",)
        return cls(
            name,
            recipe,
            key=key_of(recipe, server),
            seed=digest(essence(core, innermost)),
            lanes=lanes,
            model=description.model,
            calls=0 if description.model is None else description.calls,
            concurrency=description.concurrency,
            cost=budget or _COST_WITHOUT_BUDGET,
            commit_each=description.model is not None or not core.built_in,
            factors=traits | factors,
        )

    @property
    def has_servers(self) -> bool:
        """Whether the settings choose its model and the servers that it calls."""
        return self.lanes[0] not in (CORES, INTERPRETER)

    @property
    def unkeyed(self) -> object:
        """What tells it from another with its seed, though no key holds it: its servers, or its secrets."""
        core = self.recipe.innermost
        return set(self.lanes) if core.built_in else core.options

    def relabelled(self, name: str) -> Plugin:
        """Under the user's own label, which also stands for the model of a provider whose settings name none."""
        factors = dict(self.factors)
        if self.recipe.role == "provider" and not self.has_servers:
            factors["model"] = name
        return replace(self, label=name, factors=factors)

    def at_concurrency(self, overriding: int | None, default: int | None) -> Plugin:
        """With the `overriding` number of calls at once, or else its own option's, or else the `default`."""
        own = self.recipe.innermost.options.get("concurrency")
        return replace(self, concurrency=overriding or own or default or self.concurrency) if self.has_servers else self

    def revision(self, mdp: MDP) -> int:
        """As `CompiledPlanner.revision`; 0 for any other plug-in."""
        planner = make(self.recipe, server_of(self.lanes[0]))
        return planner.revision(mdp) if isinstance(planner, CompiledPlanner) else 0

    def asking(self, mdp: MDP) -> tuple[LLM, MDP] | None:
        """Its LLM, if it has one, and the model that this is asked about for a grouping of `mdp`."""
        *wrappers, provider = (make(layer, server_of(self.lanes[0])) for layer in self.recipe.layers)
        for wrapper in wrappers:
            mdp = wrapper.source if isinstance(wrapper, Transferred) else mdp
        return (provider, mdp) if isinstance(provider, LLM) else None

    def prompt(self, mdp: MDP) -> str | None:
        """What its LLM is asked for a grouping of `mdp`."""
        if (asking := self.asking(mdp)) is None:
            return None
        llm, shown = asking
        try:
            return llm.prompt.render(shown)
        except GridAbsError:  # a map that cannot be described fails each sample, with the reason
            return None


def server_of(lane: str) -> str | None:
    """The URL that a lane stands for, if it stands for one."""
    return None if lane in (CORES, INTERPRETER) or lane.startswith(DEFAULT_SERVER) else lane

"""`gridabs evaluate`."""

import json
from contextlib import AbstractContextManager, nullcontext
from typing import Annotated

import typer

from gridabs import evaluation, providers
from gridabs._util.json_data import plain
from gridabs.cli import common
from gridabs.cli.prompt import AnswerFormat, Examples, Number, Part, Prompts, llm_option, prompt_options
from gridabs.errors import InputError
from gridabs.evaluation.evaluating import DEFAULT_PROVIDERS
from gridabs.providers import ProviderLike
from gridabs.providers.asking import registry
from gridabs.spec import Spec

_CHAT_OPTIONS = ("base_url", "api_key_env", "timeout", "attempts", "max_tokens", "temperature", "think")


@common.with_model_options
def evaluate(
    context: typer.Context,
    source: common.Map,
    provider: Annotated[
        list[str] | None,
        typer.Option(
            help="exact, random, rule:TEXT, llm:MODEL, llm:openai:MODEL, my_module:my_function, ... "
            "Repeat it for more. Default: exact and random."
        ),
    ] = None,
    planner: Annotated[
        list[str] | None,
        typer.Option(help="Add the return of a planner, named as in mcts or mcts:512. Repeat it for more."),
    ] = None,
    measure: Annotated[
        list[str] | None,
        typer.Option(help="Add a score: similarity, policy_kept, value_loss, chance, ... Repeat it for more."),
    ] = None,
    speed_up: Annotated[
        list[str] | None,
        typer.Option(help="Whose speed-up to give: a learner, shared, graph or none. Default: shared and q-learning."),
    ] = None,
    samples: Annotated[int, typer.Option(help="Groupings to ask of each provider.")] = 1,
    episodes: Annotated[int, typer.Option(help="Episodes for each grouping and planner.")] = 150,
    max_steps: common.MaxSteps = None,
    seed: common.Seed = 0,
    workers: Annotated[int | None, typer.Option(help="Threads; all cores unless given.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every measure and record as JSON.")] = False,
    prompt: Number = None,
    prompts: Prompts = None,
    part: Part = None,
    answer_format: AnswerFormat = None,
    examples: Examples = None,
    restate: Annotated[bool | None, llm_option("Have every free answer restated, as the thesis does.")] = None,
    base_url: Annotated[
        str | None, llm_option("The server; unless given, OLLAMA_HOST, this machine or the vendor's.")
    ] = None,
    api_key_env: Annotated[str | None, llm_option("The environment variable that holds the server's key.")] = None,
    concurrency: Annotated[
        int | None, llm_option("Calls at once; unless given, 4 to a vendor and otherwise 1.")
    ] = None,
    timeout: Annotated[float | None, llm_option("Seconds that one call may take; 600 unless given.")] = None,
    attempts: Annotated[int | None, llm_option("Calls that one answer may take; 3 unless given.")] = None,
    max_tokens: Annotated[int | None, llm_option("The token budget of a reply, thinking included.")] = None,
    temperature: Annotated[float | None, llm_option("The model's own, or 0.8, unless given.")] = None,
    think: Annotated[bool | None, llm_option("Whether a model that can think does; it does unless told.")] = None,
    feedback: Annotated[int | None, llm_option("Rounds in which the model is shown its wrong merges.")] = None,
    best_of: Annotated[int | None, llm_option("Keep the best of this many answers as one sample.")] = None,
    best_by: Annotated[str | None, llm_option("merit (the default), or a measure such as similarity.")] = None,
    repair: Annotated[bool, llm_option("Add a row in which the same answers are split until they are exact.")] = False,
) -> None:
    """Say how much value each provider's grouping of MAP keeps, and how much work it saves."""
    chosen = _providers(context)
    with common.progress_bar() as progress, _shared_answers(chosen):
        result = evaluation.evaluate(
            common.load_model(context),
            chosen,
            planners=planner or None,
            measures=measure or (),
            speed_ups=[name for name in speed_up if name != "none"] if speed_up else None,
            samples=samples,
            episodes=episodes,
            max_steps=max_steps,
            seed=seed,
            workers=workers,
            concurrency=concurrency,
            progress=progress,
        )
    print(json.dumps(result.to_dict(), default=plain) if as_json else result)


def _providers(context: typer.Context) -> list[ProviderLike]:
    """The providers named, with the LLM options applied to each `llm:MODEL`, also inside a wrapper."""
    given = context.params
    options = {name: given[name] for name in (*_CHAT_OPTIONS, "feedback", "restate") if given[name] is not None}
    options |= prompt_options(context)
    if given["best_by"] is not None and given["best_of"] is None:
        raise InputError("--best-by needs --best-of")

    def with_llm_options(spec: Spec) -> ProviderLike:
        made: ProviderLike
        if spec.inner is not None:
            made = providers.create(spec.name, provider=with_llm_options(spec.inner), **spec.options)
        else:
            made = providers.create(spec, **options)
            if given["best_of"] is not None:
                made = providers.BestOf(made, given["best_of"], given["best_by"] or "merit")
        return made

    chosen: list[ProviderLike] = []
    for name in given["provider"] or DEFAULT_PROVIDERS:
        spec = registry.parse(name)
        if spec.innermost.name != "llm":
            chosen.append(name)
            continue
        chosen.append(with_llm_options(spec))
        if given["repair"] and spec.name != "repaired":
            chosen.append(providers.Repaired(chosen[-1]))
    if all(isinstance(one, str) for one in chosen) and (options or given["repair"] or given["best_of"] is not None):
        raise InputError("the LLM options need --provider llm:MODEL; to repair another provider, name repaired:NAME")
    return chosen


def _shared_answers(chosen: list[ProviderLike]) -> AbstractContextManager[None]:
    """A repaired row starts from the very answers of the plain row, at no further call."""
    if all(isinstance(one, str) for one in chosen):
        return nullcontext()
    from gridabs import chat  # only now, since it needs pydantic

    return chat.journaling(chat.Memory())

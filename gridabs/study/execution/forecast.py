"""What the samples that are left will ask of their models."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from gridabs.chat.backends.base import most_tokens
from gridabs.errors import GridAbsError
from gridabs.study.design.plans import Series
from gridabs.study.execution.tasks import SampleTask
from gridabs.study.store import Store


@dataclass
class Forecast:
    """As the fields of `Estimate`."""

    calls: int = 0
    most_calls: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0
    too_long: list[str] = field(default_factory=list)
    unknown: dict[str, str] = field(default_factory=dict)  # by model: why its window is not known


def forecast(work: Iterable[tuple[Series, list[SampleTask]]], store: Store, ask_servers: bool) -> Forecast:
    """That for each series' missing samples."""
    found = Forecast()
    made: dict[tuple[int, int], int] = {}  # tasks with one seed share their replies, as a repaired provider does
    for series, tasks in work:
        plugin = series.provider
        if not tasks or plugin.model is None:
            continue
        sizes = _sizes(series, found, ask_servers)
        if sizes is None:
            continue
        prompt_tokens, reply_tokens, rounds, calls_an_answer = sizes
        for task in tasks:
            shared = task.seed, plugin.calls // calls_an_answer
            before = made.get(shared, len(store.replies_with_seed(task.seed)))
            made[shared] = max(before, plugin.calls)
            calls = made[shared] - before
            found.calls += calls
            found.most_calls += calls * rounds
            found.prompt_tokens += calls * prompt_tokens
            found.reply_tokens += calls * reply_tokens
    return found


def _sizes(series: Series, found: Forecast, ask_servers: bool) -> tuple[int, int, int, int] | None:
    """The tokens of a prompt and of a reply, the most rounds, and the calls of one; None if nothing would be sent."""
    asking = series.provider.asking(series.map.mdp)
    if asking is None:  # a plug-in of the user's, whose prompts are its own affair
        return 0, 0, 1, 1
    llm, mdp = asking
    try:
        prompt = series.prompt or llm.prompt.render(mdp)
        dialogue = llm.dialogue(mdp)
        obstacle = llm.chat.obstacle(prompt, schema=dialogue.schema, tokens=dialogue.tokens, may_ask=False)
    except GridAbsError as error:
        found.too_long.append(f"{series.provider.label} on {series.map.label}: {error}")
        return None
    if obstacle is None and ask_servers and llm.chat.name not in found.unknown:
        try:
            obstacle = llm.chat.obstacle(prompt, schema=dialogue.schema, tokens=dialogue.tokens, may_ask=True)
        except GridAbsError as error:
            found.unknown[llm.chat.name] = str(error)
    if obstacle is not None:
        found.too_long.append(f"{series.provider.label} on {series.map.label}: {obstacle}")
        return None
    return most_tokens(prompt), dialogue.tokens, 1 + llm.feedback, llm.description.calls

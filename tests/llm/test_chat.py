import copy
import json
import pickle
import threading
import traceback

import numpy as np
import pytest
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_ollama import ChatOllama
from pydantic import SecretStr

import gridabs
from gridabs import chat
from gridabs.chat.backends.ollama import SAMPLING
from gridabs.errors import InputError, LimitError, ProviderError, ServerError
from gridabs.providers import LLM
from tests.llm.standin import DIGEST, MODEL, Hang, Killed, Reply, StandIn, Status, Stuck, Trickle, closed_port
from tests.models import corridor, open_grid

MDP = corridor(4)
CLUSTERS = [[0, 1], [2], [3]]
GOOD = json.dumps({"clusters": CLUSTERS})

FAULTS = {
    "budget used up": (Reply(GOOD[:-8], finish="length"), "cut_off", "max_tokens"),
    "budget used up on valid JSON": (Reply(GOOD, finish="length"), "cut_off", "max_tokens"),
    "stream ends unannounced": (Reply(GOOD, finish=None), "disconnected", "attempts"),
    "stuck on one token": (Stuck(), "unfinished", "attempts"),
    "open JSON": (GOOD[:-8], "malformed", "schema"),
    "repeated key": ('{"clusters": [[0]], "clusters": [[1]]}', "malformed", "schema"),
    "boolean": ('{"clusters": [[0, true]]}', "malformed", "schema"),
    "string": ('{"clusters": [[0, "2"]]}', "malformed", "schema"),
    "float": ('{"clusters": [[0, 3.0]]}', "malformed", "schema"),
    "thinking as the answer": (f"Hmm, it could be {GOOD}, or", "malformed", "leave think unset"),
    "thinking never closed": (f"<think>{GOOD}", "empty", "max_tokens"),
    "only thinking": (Reply(thinking=GOOD), "empty", "max_tokens"),
    "thinking used the budget": (Reply(thinking=GOOD, finish="length"), "cut_off", "max_tokens"),
    "no valid state": ('{"clusters": [[7, 8]]}', "no_states", "prompt"),
    "window overflowed": (Reply(GOOD, prompt_tokens=32768), "overflow", "num_ctx"),
    "server killed": (Killed(GOOD), "disconnected", "restart"),
    "runner killed": (Killed(GOOD, runner=True), "server_error", "log"),
    "queue full": (Status(503), "busy", "queue"),
    "no answer": (Hang(), "timeout", "raise timeout"),
    "endless answer": (Trickle(), "timeout", "raise timeout"),
}


pytestmark = pytest.mark.usefixtures("pauses")


def sample(server, seed=0, mdp=MDP, **options):
    return gridabs.abstract(mdp, LLM(MODEL, base_url=server.url, **options), seed=seed)


@pytest.mark.parametrize(("reply", "cause", "advice"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_retried_and_then_explained(reply, cause, advice):
    timeout = 1 if cause == "timeout" else 60
    with StandIn(reply, GOOD, reply, thinks=True) as server:
        found = sample(server, timeout=timeout)
        assert (found.clusters, found.record["failures"]) == (CLUSTERS, [cause])
        with pytest.raises(ProviderError, match=advice) as caught:
            sample(server, timeout=timeout / 4, attempts=2)
    assert caught.value.record["cause"] == cause
    assert [call["cause"] for call in json.loads(json.dumps(caught.value.record))["calls"]] == [cause] * 2


def test_the_deadline_hangs_up_and_keeps_what_came():
    endless = Trickle()
    with StandIn(endless) as server, pytest.raises(ProviderError) as caught:
        try:
            sample(server, timeout=1, attempts=1)
        finally:
            assert endless.dropped.wait(30)
    assert caught.value.record["reply"].startswith("1, 1, ")


def test_a_server_that_is_down_is_tried_with_growing_pauses(pauses):
    with closed_port() as url, pytest.raises(ServerError, match="ollama serve"):
        gridabs.abstract(MDP, LLM(MODEL, base_url=url, attempts=4))
    assert pauses == [1, 2, 4]


def test_a_missing_model_is_not_retried():
    with StandIn(GOOD, models=["other"]) as server, pytest.raises(ServerError, match=f"ollama pull {MODEL}") as caught:
        sample(server)
    assert caught.value.record["failures"] == ["model_missing"]


def test_seeds_differ_between_samples_and_bad_answers_but_survive_a_hiccup():
    with StandIn(Status(503), "?", GOOD) as server:
        for seed in [*range(20), 0]:
            sample(server, seed)
    seeds = [body["options"]["seed"] for body in server.chats]
    assert seeds[0] == seeds[1] == seeds[-1]
    assert len(set(seeds)) == 21
    assert {len(body["messages"]) for body in server.chats} == {1}


def test_every_option_is_sent_and_recorded():
    with StandIn(GOOD, parameters='temperature 0.6\ntop_k 20\nstop "x"') as server:
        record = sample(server, options={"top_k": 5}).record
    sent = server.chats[0]["options"]
    assert sent.items() >= (SAMPLING | {"temperature": 0.6, "top_k": 5}).items()
    assert record["options"] == sent | {"think": False}
    assert (record["digest"], record["prompt"], record["reply"]) == (DIGEST, server.prompts[0], GOOD)
    assert (record["prompt_tokens"], record["reply_tokens"]) == (50, 7)
    assert record["seconds"] > 0


def test_the_window_holds_prompt_and_answer_or_the_request_is_refused():
    large = open_grid(30)
    with StandIn(GOOD) as server:
        prompt = sample(server, mdp=large).record["prompt"]
    options = server.chats[0]["options"]
    assert options["num_ctx"] >= sum(map(str.isdigit, prompt)) + 2 * large.n_states + options["num_predict"]
    sizes = r"prompt \(up to [\d,]+ tokens\) and its answer \([\d,]+\) .* holds 8,192"
    with StandIn(GOOD, window=8192) as server, pytest.raises(LimitError, match=sizes):
        sample(server, mdp=large)
    assert not server.chats


def test_thinking_is_asked_of_models_that_can_and_kept_apart():
    with StandIn(Reply(GOOD, thinking="[[0]]"), thinks=True, window=8192) as server:
        assert sample(server).record["thinking"] == "[[0]]"
        sample(server, think=False)
    assert [body["think"] for body in server.chats] == [True, False]
    assert 4096 < server.chats[0]["options"]["num_predict"] < server.chats[0]["options"]["num_ctx"] == 8192
    with StandIn(f"<think>[[0]]</think>\n```json\n{GOOD}\n```") as server:
        found = sample(server)
    assert (found.clusters, found.record["thinking"], server.chats[0].get("think")) == (CLUSTERS, "[[0]]", None)


@pytest.mark.parametrize(
    ("given", "used"), [("gpubox", "http://gpubox:11434"), ("https://u:p@[::1]/a/", "https://[::1]/a")]
)
def test_an_address_is_never_swapped_for_localhost(given, used):
    assert chat.Chat(MODEL, base_url=given)._backend.server == used


@pytest.mark.parametrize(
    "options",
    [
        *(
            {"base_url": url}
            for url in ("box:1143x", "box:99999", "", "ftp://box", "u:hunter2/@box", "u:12/hunter2@box")
        ),
        {"options": {"temprature": 1}},
        {"options": {"seed": 1}},
        {"timeout": 0},
        {"timeout": float("nan")},
        {"attempts": 0},
        {"max_tokens": -1},
        {"think": "very"},
    ],
    ids=str,
)
def test_wrong_settings_are_refused_at_once(options):
    with pytest.raises(InputError) as caught:
        LLM(MODEL, **options)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("as_object", [False, True])
def test_a_password_reaches_the_server_and_nothing_else(as_object):
    token = "bWU6aHVudGVyMg=="
    with StandIn(Status(500, f"no entry for me:hunter2 ({token})"), GOOD, Status(401, "hunter2?")) as server:
        url = server.url.replace("//", "//me:hunter2@")
        provider = LLM(ChatOllama(model=MODEL, base_url=url)) if as_object else LLM(MODEL, base_url=url)
        record = gridabs.abstract(MDP, provider).record
        with pytest.raises(ServerError, match="credentials") as caught:
            gridabs.abstract(MDP, provider)
    assert {headers["Authorization"] for headers in server.headers} == {f"Basic {token}"}
    shown = repr([record, provider, provider.chat, caught.value.record, traceback.format_exception(caught.value)])
    assert "hunter2" not in shown
    assert token not in shown


def test_a_chat_ollama_lends_its_settings_but_not_its_seed():
    with StandIn(GOOD) as server:
        provider = LLM(ChatOllama(model=MODEL, base_url=server.url, temperature=0.3, seed=1, num_predict=-1))
        for seed, twin in enumerate([pickle.loads(pickle.dumps(provider)), copy.deepcopy(provider)]):
            assert gridabs.abstract(MDP, twin, seed=seed).clusters == CLUSTERS
    first, second = (body["options"] for body in server.chats)
    assert first["temperature"] == 0.3
    assert first["seed"] != second["seed"]


def test_no_finished_call_is_made_twice_on_any_server():
    journal = chat.Memory()
    with chat.journaling(journal), StandIn(Reply(prompt_tokens=10**6), "?", GOOD) as server:
        first = sample(server)
    with chat.journaling(json.loads(json.dumps(journal))), StandIn(Status(500)) as other:
        again = sample(other)
    assert (again, again.record["failures"], other.chats) == (first, ["malformed"], [])
    with chat.journaling(journal), StandIn(GOOD) as other:
        sample(other, seed=1)
        sample(other, temperature=0.1)
    assert len(other.chats) == 2


def test_probabilities_gather_a_words_spellings():
    replies = [Reply("Yes", finish="length", chances={"Yes": 0.2, " yes": 0.1, "No": 0.1, "The": 0.05})] * 3
    with StandIn(*replies, "Yes", thinks=True) as server:
        model = chat.Chat(MODEL, base_url=server.url)
        assert model.probabilities("?", ["Yes", "No"]) == pytest.approx([0.75, 0.25])
        assert model.probabilities("?", ["No", "Maybe"]) == pytest.approx([2 / 3, 1 / 3])
        assert model.probabilities("?", ["A", "B"]) is None
        with pytest.raises(ProviderError, match="logprobs"):
            model.probabilities("?", ["A", "B"])
    assert (server.chats[0]["think"], server.chats[0]["options"]["num_predict"]) == (False, 1)


def test_calls_leave_no_threads_behind():
    with StandIn(GOOD) as server:
        model, before = chat.Chat(MODEL, base_url=server.url), threading.active_count()
        for _ in range(20):
            model.ask("?", np.random.default_rng(0), str)
        assert threading.active_count() < before + 5


class Scripted(BaseChatModel):
    """A LangChain model that is not Ollama."""

    answer: object
    seed: int | None = None
    api_key: SecretStr = SecretStr("hunter2")
    temperature: float = 0.5

    @property
    def _llm_type(self):
        return "scripted"

    def _generate(self, messages, **options):
        return ChatResult(generations=[ChatGeneration(message=self.answer(self.seed, options))])


class WithTools(Scripted):
    def bind_tools(self, tools, **options):
        return self.bind(tools=tools)


def test_any_langchain_model():
    provider = LLM(Scripted(answer=lambda seed, _: AIMessage(GOOD[:-1] + f', "seed": {seed}}}')))
    first, second = (gridabs.abstract(MDP, provider, seed=seed) for seed in range(2))
    assert (first.clusters, provider.name, first.record["options"]["temperature"]) == (CLUSTERS, "llm:Scripted", 0.5)
    assert first.record["reply"] != second.record["reply"]
    with pytest.raises(InputError, match="set them on your model"):
        LLM(Scripted(answer=None), temperature=1)


@pytest.mark.parametrize(("reason", "usable"), [("tool_use", True), ("max_tokens", False), ("refusal", False)])
def test_a_langchain_model_is_bound_to_the_schema_and_must_finish(reason, usable):
    def answer(seed, options):
        assert "clusters" in options["tools"][0]["properties"]
        call = {"name": "answer", "args": {"clusters": CLUSTERS}, "id": "1"}
        return AIMessage("", tool_calls=[call], response_metadata={"stop_reason": reason})

    if usable:
        assert gridabs.abstract(MDP, LLM(WithTools(answer=answer))).clusters == CLUSTERS
    else:
        with pytest.raises(ProviderError, match=r"cut off|unfinished"):
            gridabs.abstract(MDP, LLM(WithTools(answer=answer)))


def test_a_langchain_model_has_a_deadline_and_keeps_its_key():
    def refuse(seed, options):
        raise RuntimeError("bad key hunter2")

    with pytest.raises(ProviderError, match=r"bad key \*\*\*") as caught:
        gridabs.abstract(MDP, LLM(Scripted(answer=refuse)))
    assert "hunter2" not in json.dumps(caught.value.record)
    released = threading.Event()
    with pytest.raises(ProviderError, match="raise timeout"):
        gridabs.abstract(MDP, LLM(Scripted(answer=lambda *_: released.wait(60)), timeout=0.05))
    released.set()


def test_a_gateway_that_only_passes_on_chats():
    reply = json.dumps({"rationale": "No <think> tags needed.", "clusters": CLUSTERS})
    with StandIn(reply, only_chat=True) as server:
        found = gridabs.abstract(MDP, LLM(MODEL, base_url=server.url))
    assert found.clusters == CLUSTERS and found.record["digest"] is None

"""Every back end gives the same guarantees. The clients are the real ones, and the servers stand-ins."""

import json
import pickle
import traceback

import pytest

import gridabs
from gridabs import chat, planners
from gridabs.chat.backends import names
from gridabs.errors import GridAbsError, InputError, LimitError, ProviderError, ServerError, StoreError
from gridabs.evaluation import trajectory
from gridabs.providers import LLM
from tests.commands import Command
from tests.llm.standin import MODEL, Hang, Reply, StandIn, Status, closed_port
from tests.llm.test_chat import CLUSTERS, GOOD, MDP, Scripted
from tests.models import open_grid

pytestmark = pytest.mark.usefixtures("pauses")


def named(prefix):
    def make(url, **options):
        if prefix == "google_genai":
            pytest.importorskip("langchain_google_genai")  # which does not install beside the oldest pydantic
        return LLM(f"{prefix}:{MODEL}", base_url=url, **options)

    return make


def chat_openai(**fields):
    def make(url, max_tokens=None, **options):
        from langchain_openai import ChatOpenAI

        model = ChatOpenAI(model=MODEL, base_url=f"{url}/v1", api_key="mine", max_tokens=max_tokens, seed=1, **fields)
        return LLM(model, **options)

    return make


KINDS = {
    "ollama": named("ollama"),
    "openai": named("openai"),
    "anthropic": named("anthropic"),
    "gemini": named("google_genai"),
    "ChatOpenAI": chat_openai(),
    "responses": chat_openai(use_responses_api=True),
}
EACH = pytest.mark.parametrize("kind", KINDS)
VENDORS_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY", "GROQ_API_KEY", "OPENAI_ORG_ID")
openai = named("openai")


def failure(provider):
    with pytest.raises(GridAbsError) as caught:
        gridabs.abstract(MDP, provider)
    return caught.value


def field(body, *names):
    """The value of one of `names`, wherever the API keeps it."""
    places = body | body.get("options", {}) | body.get("generationConfig", {})
    return next((places[name] for name in names if name in places), None)


@EACH
def test_an_answer_is_bound_counted_and_within_its_budget(kind):
    with StandIn(GOOD) as server:
        provider = KINDS[kind](server.url, max_tokens=321)
        found, _ = (gridabs.abstract(MDP, provider, seed=seed) for seed in range(2))
    assert (found.clusters, found.record["prompt_tokens"], found.record["reply_tokens"]) == (CLUSTERS, 50, 7)
    first, second = server.chats
    assert field(first, "num_predict", "max_tokens", "max_output_tokens", "maxOutputTokens") == 321
    assert '"maxItems"' in json.dumps(first) or kind == "anthropic"
    assert '"properties"' in json.dumps(first)
    if kind in ("anthropic", "responses"):
        assert field(first, "seed") is None
    else:
        assert field(first, "seed") != field(second, "seed")


@EACH
def test_thinking_is_kept(kind):
    with StandIn(Reply(str(CLUSTERS), thinking="Hmm."), thinks=True) as server:
        found = gridabs.abstract(MDP, KINDS[kind](server.url, answer_format="free"))
    assert (found.clusters, found.record["thinking"]) == (CLUSTERS, "Hmm.")


@EACH
def test_a_reply_that_is_cut_off_keeps_its_text_and_tokens(kind):
    with StandIn(Reply(GOOD[:-8], finish="length")) as server:
        record = failure(KINDS[kind](server.url, attempts=2)).record
    assert (record["failures"], record["reply"], record["reply_tokens"]) == (["cut_off"] * 2, GOOD[:-8], 14)
    assert len(server.chats) == len({call["seed"] for call in record["calls"]}) == 2


@EACH
@pytest.mark.parametrize(
    ("status", "cause", "requests"),
    [
        (Status(400), "rejected", 1),
        (Status(401), "unauthorised", 1),
        (Status(402), "out_of_credit", 1),
        (Status(404), "model_missing", 1),
        (Status(429), "busy", 3),
        (Status(429, "insufficient_quota"), "out_of_credit", 1),
        (Status(400, "API key not valid"), "unauthorised", 1),
        (Status(400, "exceeds the maximum context length"), "too_long", 1),
        (Status(500), "server_error", 3),
    ],
)
def test_a_status_has_its_true_cause_and_no_hidden_retries(kind, status, cause, requests):
    with StandIn(status) as server:
        error = failure(KINDS[kind](server.url, max_tokens=200))
    assert (error.cause, len(server.chats)) == (cause, requests)
    assert ("memory" in str(error)) == (kind == "ollama" and cause == "server_error")
    assert all(body == server.chats[0] for body in server.chats)


@EACH
def test_a_refused_connection_and_a_deadline(kind):
    with closed_port() as url:
        error = failure(KINDS[kind](url, attempts=1))
    assert (type(error), error.cause) == (ServerError, "server_down")
    with StandIn(Hang()) as server:
        assert failure(KINDS[kind](server.url, attempts=1, timeout=0.2)).cause == "timeout"


@EACH
def test_retry_after_is_heeded(kind, pauses):
    with StandIn(Status(429, retry_after="17"), GOOD) as server:
        assert gridabs.abstract(MDP, KINDS[kind](server.url)).record["failures"] == ["busy"]
    assert max(pauses) == pytest.approx(17, abs=2)


@EACH
def test_a_server_on_this_machine_is_not_reached_through_a_proxy(kind, monkeypatch):
    with StandIn(Status(502)) as proxy, StandIn(GOOD) as server:
        for variable in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(variable, raising=False)
        for variable in ("http_proxy", "HTTP_PROXY"):
            monkeypatch.setenv(variable, proxy.url)
        assert gridabs.abstract(MDP, KINDS[kind](server.url)).clusters == CLUSTERS
    assert not proxy.headers


@pytest.mark.parametrize("prefix", ["openai", "groq", "anthropic", "google_genai"])
def test_a_vendors_key_goes_elsewhere_only_by_name(prefix, monkeypatch):
    for variable in VENDORS_KEYS:
        monkeypatch.setenv(variable, "for-the-vendor")
    monkeypatch.setenv("MINE", "hunter2")
    with StandIn(GOOD, Status(401, "hunter2 is wrong")) as server:
        gridabs.abstract(MDP, named(prefix)(server.url))
        provider = named(prefix)(server.url, api_key_env="MINE")
        error = failure(provider)
    unnamed, by_name = map(str, server.headers)
    assert "for-the-vendor" not in unnamed + by_name
    assert "hunter2" in by_name
    assert "hunter2" not in repr([error.record, traceback.format_exception(error), pickle.dumps(provider)])


def test_a_key_that_is_missing_or_misplaced(monkeypatch):
    monkeypatch.delenv("MINE", raising=False)
    with StandIn(GOOD) as server:
        assert "MINE is not set" in str(failure(openai(server.url, api_key_env="MINE")))
        for wrong in ({"api_key_env": "sk-hunter2"}, {"options": {"api_key": "hunter2"}}):
            with pytest.raises(InputError, match="api_key_env") as caught:
                openai(server.url, **wrong)
            assert "hunter2" not in str(caught.value)
        with pytest.raises(InputError, match="takes no login"):
            named("anthropic")(server.url.replace("//", "//me:hunter2@"))
    assert not server.chats


def test_the_vendors_own_address_gets_its_key_and_more_calls_at_once(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-the-vendor")
    assert chat.Connection("m").key("OPENAI_API_KEY", is_vendor=True) == "for-the-vendor"
    for variable in ("OPENAI_BASE_URL", "OPENAI_API_BASE"):
        monkeypatch.delenv(variable, raising=False)
    assert [chat.Chat(name).concurrency for name in ("m", "openai:m", "groq:m", "anthropic:m")] == [1, 4, 4, 4]
    for url in ("http://api.openai.com/v1", "https://api.openai.com.example/v1", "http://gpubox:8000/v1"):
        assert chat.Chat("openai:m", base_url=url).concurrency == 1


@pytest.mark.parametrize(
    ("refuses", "fallbacks"),
    [
        (lambda body: "json_schema" in str(body) and "no json_schema", ["JSON mode in place of the schema"]),
        (
            lambda body: "response_format" in body and "response_format",
            ["JSON mode in place of the schema", "no JSON mode"],
        ),
        (lambda body: "seed" in body and "unknown field seed", ["no seed"]),
        (
            lambda body: "max_tokens" in body and "max_tokens is not supported; use max_completion_tokens",
            ["max_completion_tokens in place of max_tokens"],
        ),
        (lambda body: body["max_tokens"] > 4096 and "at most 4096 completion tokens", ["no tokens for thinking"]),
    ],
)
def test_what_a_server_refuses_is_given_up_and_recorded(refuses, fallbacks):
    with StandIn(lambda body: Status(400, refuses(body)) if refuses(body) else GOOD) as server:
        found = gridabs.abstract(MDP, openai(server.url))
    assert server.chats[0]["response_format"]["json_schema"]["strict"] is True
    assert (found.clusters, found.record["options"]["fallbacks"]) == (CLUSTERS, fallbacks)


def test_the_users_own_choices_are_never_given_up():
    with StandIn(Status(400, "temperature and reasoning_effort are not supported")) as server:
        assert failure(openai(server.url, temperature=0.3, think="high", options={"top_k": 5})).cause == "rejected"
    assert [field(server.chats[0], name) for name in ("temperature", "reasoning_effort", "top_k")] == [0.3, "high", 5]
    assert len(server.chats) == 1


def test_a_prompt_must_fit_the_window_that_the_server_lists():
    with StandIn(GOOD, window=4096) as server:
        with pytest.raises(LimitError, match="holds 4,096"):
            gridabs.abstract(open_grid(30), openai(server.url))
        gridabs.abstract(MDP, openai(server.url))
    assert [body["max_tokens"] < 4096 for body in server.chats] == [True]


@pytest.mark.parametrize("kind", ["openai", "ChatOpenAI"])
def test_probabilities(kind):
    with StandIn(Reply("Yes", finish="length", chances={"Yes": 0.3, "No": 0.1})) as server:
        assert KINDS[kind](server.url).chat.probabilities("?", ["Yes", "No"]) == pytest.approx([0.75, 0.25])


@pytest.mark.parametrize("prefix", ["anthropic", "google_genai", "openai"])
def test_rap_needs_probabilities(prefix):
    with StandIn(Status(400, "logprobs are not supported")) as server, pytest.raises(ProviderError) as caught:
        trajectory(MDP, planners.RAP(named(prefix)(server.url).chat.name, base_url=server.url))
    assert caught.value.cause == "no_probabilities"


def test_a_back_end_of_ones_own(monkeypatch):
    from langchain_core.messages import AIMessage

    class Echo(chat.Backend):
        def __init__(self, connection):
            self.name = f"echo:{connection.model}"
            self.settings = {}

        def send(self, request, call, abandoned):
            call.reply = GOOD
            call.finish = "stop"

    monkeypatch.setattr(names, "_factories", dict(names._factories))
    chat.register_backend("echo", Echo)
    chat.register_backend("scripted", lambda connection: Scripted(answer=lambda *_: AIMessage(GOOD)))
    for name in ("llm:echo:a", "llm:scripted:a"):
        found = gridabs.abstract(MDP, name)
        assert (found.clusters, found.record["provider"]) == (CLUSTERS, name)
    with pytest.raises(InputError, match="register_backend"):
        LLM("bedrock:a")


def test_content_may_come_as_a_list_of_parts():
    parts = [{"type": "thinking", "thinking": []}, {"type": "text", "text": GOOD}]
    with StandIn(Reply(parts)) as server:
        found = gridabs.abstract(MDP, openai(server.url))
    assert (found.clusters, found.record["reply"]) == (CLUSTERS, GOOD)


def test_options_that_cannot_be_sent_are_refused_at_once():
    with pytest.raises(InputError, match="sent as JSON"):
        LLM(f"openai:{MODEL}", options={"stop": {"a set"}})


@pytest.mark.parametrize("method", ["get", "put"])
def test_a_journal_that_fails_is_not_the_providers_failure(method):
    def fail(*arguments):
        raise StoreError("the disk is full")

    journal = chat.Memory()
    setattr(journal, method, fail)
    with StandIn(GOOD) as server, chat.journaling(journal):
        assert isinstance(failure(openai(server.url)), StoreError)


def test_learn_prints_no_password(tmp_path):
    with StandIn(GOOD) as server:
        provider = f"llm:{MODEL},base_url={server.url.replace('://', '://me:swordfish@')}"
        arguments = ["learn", "GridAbs-3x3-perfect", "--provider", provider, "--runs", 1, "--steps", 100]
        with Command(arguments, tmp_path) as command:
            done = command.finish(60)
    assert f"llm:{MODEL}" in done.stdout
    assert "swordfish" not in done.stdout + done.stderr

"""What Ollama's versions and models do that a caller must allow for."""

import json
import os

import pytest

import gridabs
from gridabs import chat, planners
from gridabs.errors import LimitError, ProviderError, ServerError
from gridabs.evaluation import trajectory
from gridabs.providers import LLM
from tests.llm.standin import MODEL, Reply, StandIn, Status
from tests.llm.test_chat import CLUSTERS, GOOD, MDP, sample
from tests.models import open_grid

pytestmark = pytest.mark.usefixtures("pauses")


def test_no_option_is_sent_at_its_neutral_value():
    def newer(body):
        return Status(400, "typical_p is no longer supported") if "typical_p" in body["options"] else GOOD

    with StandIn(newer) as server:
        assert sample(server).clusters == CLUSTERS
        assert sample(server, options={"typical_p": 1.0}).clusters == CLUSTERS
        with pytest.raises(ProviderError, match="typical_p"):
            sample(server, options={"typical_p": 0.9})
    with StandIn(GOOD, parameters="min_p 0.1") as server:
        sample(server, options={"min_p": 0})
    assert server.chats[0]["options"]["min_p"] == 0


def test_counts_that_miss_the_thinking_are_left_out():
    with StandIn(Reply(GOOD, thinking="Hmm."), Reply(str(CLUSTERS), thinking="Hmm."), thinks=True) as server:
        bound = sample(server).record
        free = sample(server, answer_format="free").record
    assert (bound["prompt_tokens"], bound["reply_tokens"]) == (None, None)
    assert (free["prompt_tokens"], free["reply_tokens"]) == (50, 7)


def test_the_advice_works_where_not_thinking_drops_the_schema():
    with StandIn(lambda body: GOOD if body["think"] else "Two groups, I say.", thinks=True) as server:
        with pytest.raises(ProviderError, match="leave think unset"):
            sample(server, think=False)
        assert sample(server).clusters == CLUSTERS


def test_a_stream_that_breaks_off_keeps_its_seed():
    with StandIn(Reply(GOOD, finish=None), GOOD) as server:
        sample(server)
    assert server.chats[0] == server.chats[1]


def test_labels_that_would_crash_the_runner_are_refused():
    with StandIn(GOOD, window=1 << 20) as server, pytest.raises(LimitError, match="1,156 keys"):
        sample(server, mdp=open_grid(34), answer_format="labels")
    assert not server.chats


def test_a_bare_port_and_the_highest_level_of_thinking(monkeypatch):
    with StandIn(GOOD, thinks=True) as server:
        monkeypatch.setenv("OLLAMA_HOST", ":" + server.url.rpartition(":")[2])
        assert gridabs.abstract(MDP, LLM(MODEL, think="max")).clusters == CLUSTERS
    assert server.chats[0]["think"] == "max"


def test_rap_keeps_to_one_window():
    def reply(body):
        return Reply("A", chances={"A": 0.5, "Yes": 0.4}) if body.get("logprobs") else json.dumps({"state": 3})

    with StandIn(reply, thinks=True) as server:
        trajectory(MDP, planners.RAP(MODEL, base_url=server.url, world="llm", iterations=1))
    assert len({bool(body.get("logprobs")) for body in server.chats}) == 2
    assert len({body["options"]["num_ctx"] for body in server.chats}) == 1


def test_an_address_that_ends_in_v1():
    with StandIn(GOOD) as server, pytest.raises(ServerError, match=f"name the model openai:{MODEL}"):
        gridabs.abstract(MDP, LLM(MODEL, base_url=f"{server.url}/v1"))


def test_the_prefix_changes_nothing():
    assert chat.Chat(f"ollama:{MODEL}").settings == chat.Chat(MODEL).settings


def test_ollamas_own_key_stays_here(monkeypatch):
    monkeypatch.setenv("OLLAMA_API_KEY", "for-the-vendor")
    with StandIn(GOOD) as server:
        sample(server)
        assert {headers["Authorization"] for headers in server.headers} == {None}
        sample(server, api_key_env="OLLAMA_API_KEY")
    assert server.headers[-1]["Authorization"] == f"Bearer {os.environ['OLLAMA_API_KEY']}"

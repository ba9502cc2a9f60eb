import json

import pytest

import gridabs
from gridabs import providers
from gridabs.errors import ProviderError
from gridabs.evaluation import similarity
from gridabs.providers.llm import repair
from gridabs.providers.llm.feedback import counterexamples
from tests.llm.standin import MODEL, Reply, StandIn, Status
from tests.models import any_model, open_grid, random_partition

MDP = open_grid(2)  # 0 2 / 1 3
EXACT = [[0], [1, 2], [3]]
PROSE = "I would put 1 with 2, and leave 0 by itself."


def answer(clusters):
    return json.dumps({"clusters": clusters})


def sample(server, **options):
    return gridabs.abstract(MDP, providers.LLM(MODEL, base_url=server.url, **options))


def test_repairs_are_counted():
    assert repair([[4, 9, 1], [], [1, -1], [0, 4]], 5) == (
        [[4, 1], [0], [2], [3]],
        {"unknown": 2, "repeated": 2, "forgotten": 2},
    )
    with StandIn(answer([[1, 1, 7]])) as server:
        found = sample(server)
        assert sample(server, leftovers="together").clusters == [[0, 2, 3], [1]]
    assert len(found) == 4
    assert (found.record["stated"], found.record["repairs"]) == (
        [[1, 1, 7]],
        {"unknown": 1, "repeated": 1, "forgotten": 3},
    )


@pytest.mark.parametrize(
    ("form", "reply"),
    [
        ("clusters", answer([])),
        ("clusters", answer([[], [4]])),
        ("labels", '{"group_of": {}}'),
        ("free", "[]"),
        ("free", "No."),
    ],
)
def test_naming_no_state_is_a_failure(form, reply):
    with StandIn(reply) as server, pytest.raises(ProviderError) as caught:
        sample(server, answer_format=form)
    assert (caught.value.record["cause"], len(server.chats)) == ("no_states", 3)


def test_explicit_singletons_are_an_answer():
    with StandIn(answer([[0], [1], [2], [3]])) as server:
        assert set(sample(server).record["repairs"].values()) == {0}


def test_schemas():
    with StandIn(answer(EXACT), answer(EXACT), '{"group_of": {"0": 3, "1": 0, "2": 0, "3": 1}}', str(EXACT)) as server:
        settings = [{}, {"prompt": 1}, {"prompt": 1, "answer_format": "labels"}, {"answer_format": "free"}]
        assert [sample(server, **options).clusters for options in settings] == [EXACT] * 4
    reasoned, plain, labels, free = (body.get("format") for body in server.chats)
    assert (list(reasoned["properties"]), plain["required"], free) == (["rationale", "clusters"], ["clusters"], None)
    assert plain["properties"]["clusters"]["items"]["items"] == {"type": "integer", "minimum": 0, "maximum": 3}
    assert labels["properties"]["group_of"]["required"] == ["0", "1", "2", "3"]


def test_declined_text_is_restated_once_in_a_fresh_message():
    with StandIn(f"<think>secret musing</think>{PROSE}", Status(503), answer([[1, 2], [0]])) as server:
        found = sample(server, answer_format="free", timeout=2)
    assert (found.clusters, found.record["restated"], found.record["thinking"]) == (EXACT, True, "secret musing")
    assert found.record["reply"].endswith(PROSE)
    assert PROSE in server.prompts[-1]
    assert server.chats[-1]["options"]["temperature"] == 0
    assert "musing" not in server.prompts[-1]
    assert server.chats[-1]["format"]["required"] == ["clusters"]


@pytest.mark.parametrize(
    ("replies", "cause"),
    [
        ([PROSE, answer([[1, 2], [0, 3]])], "unreadable"),
        ([PROSE, Reply(answer([[1, 2]]), finish="length")], "unreadable"),
        ([PROSE, answer([])], "no_states"),
        (["[[1, 2], [0"], "unfinished"),
        ([Reply("[[1, 2], [0]]", finish="length")], "cut_off"),
    ],
)
def test_restating_invents_nothing(replies, cause):
    with StandIn(*replies, answer(EXACT)) as server, pytest.raises(ProviderError) as caught:
        sample(server, answer_format="free", attempts=1)
    assert (caught.value.record["cause"], len(server.chats)) == (cause, len(replies))


def test_restating_may_expand_a_range():
    with StandIn("States 0-2 go together.", answer([[0, 1, 2]])) as server:
        assert sample(server, answer_format="free").clusters == [[0, 1, 2], [3]]


def test_feedback_shows_a_conflict_and_stops_when_there_is_none():
    with StandIn(answer([[0, 1, 2], [3]]), answer(EXACT)) as server:
        found = sample(server, feedback=5)
    first, second = server.prompts
    assert second.startswith(first)
    assert "- States 0 and 1. State 0: up -> 0; down -> 1;" in second
    assert [done["clusters"] for done in found.record["rounds"]] == [[[0, 1, 2], [3]], EXACT]
    assert (found.clusters, found.record["aids"], found.record["provider"]) == (
        EXACT,
        ["feedback 5"],
        f"llm:{MODEL},feedback=5",
    )


def test_only_the_models_own_failure_ends_feedback_early():
    wrong = answer([[0, 1, 2, 3]])
    with StandIn(wrong, "?", wrong, Status(500)) as server:
        assert sample(server, feedback=2, attempts=1).record["failures"] == ["malformed"]
        with pytest.raises(ProviderError, match="log"):
            sample(server, feedback=2, attempts=1)


@pytest.mark.parametrize("seed", range(30))
def test_conflicts_and_repair_agree_with_exactness(seed):
    mdp = any_model(seed)
    proposal = random_partition(mdp, seed)
    assert (not counterexamples(mdp, proposal)) == gridabs.score(mdp, proposal).is_exact
    repaired = gridabs.abstract(mdp, providers.Repaired(lambda mdp, rng: proposal))
    assert gridabs.score(mdp, repaired).is_exact
    assert not counterexamples(mdp, repaired)
    assert all(len(set(proposal.labels[cluster])) == 1 for cluster in repaired.clusters)
    assert repaired.record["splits"] == len(repaired) - len(proposal)
    assert gridabs.abstract(mdp, "repaired:random:1") == gridabs.abstract(mdp, "exact")


def test_best_of_keeps_every_candidate_and_names_its_aids():
    with StandIn(answer([[0, 1]]), "?", answer(EXACT), answer([[0, 3]]), "?") as server:
        best = providers.BestOf(providers.LLM(MODEL, base_url=server.url, attempts=1), 4, similarity)
        found = gridabs.abstract(MDP, providers.Repaired(best))
        with pytest.raises(ProviderError, match="all 4 samples failed") as caught:
            gridabs.abstract(MDP, best)
    record = json.loads(json.dumps(found.record))
    assert (record["proposal"], record["aids"]) == (EXACT, ["best of 4 by similarity", "repair"])
    assert record["provider"] == f"repaired:(best-of:llm:{MODEL},n=4,score=similarity)"
    assert ["error" in candidate for candidate in record["candidates"]] == [False, True, False, False]
    assert len({body["options"]["seed"] for body in server.chats[:4]}) == 4
    assert caught.value.record["cause"] == "malformed"


def test_the_command_repairs_the_very_answers_that_it_scores(command):
    with StandIn(answer([[0, 1, 2]]), answer([[1, 2], [3, 4]])) as server:
        done = command(
            "evaluate", "GridAbs-3x3-perfect", "--provider", f"llm:{MODEL}", "--base-url", server.url, "--samples", 2,
            "--best-of", 2, "--best-by", "adjusted_rand", "--repair", "--prompt", 3, "--episodes", 2,
        )  # fmt: skip
    assert len(server.chats) == 4, done.stderr
    assert f"\nbest-of:(llm:{MODEL},prompt=3),n=2,score=adjusted_rand " in done.stdout
    assert f"\nrepaired:(best-of:(llm:{MODEL},prompt=3),n=2,score=adjusted_rand) " in done.stdout


def test_the_command_explains_in_one_line(command):
    with StandIn("", models=[]) as server:
        done = command("evaluate", "GridAbs-3x3-none", "--provider", "llm:nothing", "--base-url", server.url)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "ollama pull nothing" in done.stderr
    assert "need --provider llm:MODEL" in command("evaluate", "GridAbs-3x3-none", "--feedback", 1).stderr


def test_every_reply_is_restated_on_request():
    with StandIn(str(EXACT), answer(EXACT)) as server:
        found = sample(server, answer_format="free", restate=True)
    assert (found.clusters, found.record["restated"], len(server.chats)) == (EXACT, True, 2)
    assert str(EXACT) in server.prompts[1]


@pytest.mark.parametrize("form", ["clusters", "labels", "free", "rule"])
def test_solved_examples_are_shown_and_recorded_as_an_aid(form):
    text = providers.llm.Prompt(answer_format=form, examples=3).render(MDP)
    assert text.count("Its answer:") == 3
    assert text.endswith(providers.llm.Prompt(answer_format=form).render(MDP))
    assert providers.LLM(MODEL, answer_format=form, examples=3).aids == ["examples 3"]


def test_an_example_is_solved_rightly_and_is_never_the_task():
    with StandIn(answer(EXACT)) as server:
        record = sample(server, examples=["GridAbs-3x3-perfect"]).record
    other = gridabs.load("GridAbs-3x3-perfect")
    assert f"Its answer: {answer(gridabs.abstract(other, 'exact').clusters)}" in record["prompt"]
    assert record["aids"] == ["examples 1"]
    assert "Its answer" not in providers.llm.Prompt(examples=[other.name]).render(other)


def test_the_best_of_several_has_cost_what_all_did():
    with StandIn(answer(EXACT)) as server:
        record = gridabs.abstract(MDP, providers.BestOf(providers.LLM(MODEL, base_url=server.url), 3)).record
    assert (record["prompt_tokens"], record["reply_tokens"]) == (150, 21)

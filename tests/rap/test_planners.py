import json
import re

import pytest

import gridabs
from gridabs import chat, planners
from gridabs.envs import blocksworld
from gridabs.errors import InputError, ProviderError
from gridabs.evaluation import trajectory
from gridabs.planners import rap
from tests.llm.standin import MODEL, Reply, StandIn, Status
from tests.models import corridor, grid
from tests.rap.test_search import script

LINE = corridor(4)


def model(favourite="right", world=None):
    """A stand-in that prefers one action, and predicts with `world(prompt)`."""

    def reply(body):
        prompt = body["messages"][0]["content"]
        if not body.get("logprobs"):
            return json.dumps(world(prompt))
        if "Yes or No" in prompt:
            return Reply("No", chances={"Yes": 0.9 if f"Is {favourite} " in prompt else 0.01, "No": 0.09})
        letter = re.search(rf"(?m)^(\w)\. {favourite}$", prompt)
        return Reply("A", chances={letter[1] if letter else "A": 0.9, "The": 0.001})

    return StandIn(reply)


def test_rap_follows_the_model_and_asks_each_question_once():
    with model() as server:
        planner = planners.create(f"rap:{MODEL}", base_url=server.url, depth=3)
        result = gridabs.play(LINE, planner, episodes=3)
    assert (result.solved.tolist(), result.steps.tolist(), result.simulations) == ([True] * 3, [3] * 3, 30)
    assert len(set(server.prompts)) == len(server.prompts) == planner.judge.asked


def test_rap_gives_up_when_it_finds_no_goal():
    with model() as server:
        played = trajectory(LINE, planners.RAP(MODEL, base_url=server.url, depth=2))
    assert (played.actions, played.solved) == ([], False)


def test_rap_never_plans_into_a_hole():
    with model() as server:
        played = trajectory(
            grid("SH .G"), planners.RAP(MODEL, base_url=server.url, depth=2, exploration=50, iterations=40)
        )
    assert (played.actions, played.solved) == ([1, 3], True)


def test_rap_plans_again_after_a_slip():
    with model() as server:
        result = gridabs.play(corridor(4, slip=0.3), planners.RAP(MODEL, base_url=server.url), episodes=10)
    assert result.solved.all()
    assert result.simulations > 100


def test_an_abstraction_folds_equal_actions():
    with model() as server:
        assert trajectory(LINE, planners.RAP(MODEL, base_url=server.url), [[0], [1], [2], [3]]).solved
    assert not any("Is down" in prompt for prompt in server.prompts)


def test_an_imagined_plan_is_judged_by_the_true_model():
    def truthful(prompt):
        return {"state": int(re.search(r"Now the agent is in state (\d)", prompt)[1]) + ("action right" in prompt)}

    for world, solved, moves in [(truthful, True, 3), (lambda _: {"state": 3}, False, 1), (lambda _: "?", False, 0)]:
        with model(world=world) as server:
            played = trajectory(LINE, planners.RAP(MODEL, base_url=server.url, world="llm", depth=3, iterations=1))
        assert (played.solved, len(played.actions)) == (solved, moves)


@pytest.mark.parametrize("truthful", [True, False])
def test_the_model_predicts_facts(truthful):
    mdp = blocksworld.generate(2, seed=1)

    def world(prompt):
        state = next(
            state for state in range(mdp.n_states) if f"hold: {', '.join(mdp.facts[state])}.\nThe agent" in prompt
        )
        action = next(action for action, name in enumerate(mdp.action_names) if f"the action {name}." in prompt)
        before, after = set(mdp.facts[state]), set(mdp.facts[mdp.outcomes(state, action)[0][1]])
        return {"become_false": sorted(before - after), "become_true": sorted(after - before) * truthful}

    with model(world=world) as server:
        planner = planners.RAP(MODEL, base_url=server.url, world="llm", depth=4, exploration=20, iterations=20)
        assert trajectory(mdp, planner).solved == truthful


@pytest.mark.parametrize(
    ("plan", "solved", "moves"),
    [(["right"] * 3, True, 3), (["right", "left"], False, 2), (["fly"], False, 0), (7, False, 0)],
)
def test_chain_of_thought_plays_its_one_plan(plan, solved, moves):
    with StandIn(json.dumps({"reasoning": "Go.", "plan": plan})) as server:
        played = trajectory(LINE, planners.create(f"cot:{MODEL}", base_url=server.url, attempts=1))
    assert (played.solved, len(played.actions), len(server.chats)) == (solved, moves, 1)


def test_an_illegal_move_ends_the_episode():
    mdp = blocksworld.generate(3)
    first = mdp.action_names[mdp.actions(0)[0]]
    with StandIn(json.dumps({"plan": [first, first]})) as server:
        played = trajectory(mdp, planners.ChainOfThought(MODEL, base_url=server.url))
    assert (len(played.actions), played.solved) == (1, False)


@pytest.mark.parametrize("kind", [planners.RAP, planners.ChainOfThought])
def test_a_servers_fault_is_not_counted_as_an_unsolved_problem(kind):
    with StandIn(Status(500)) as server, pytest.raises(ProviderError):
        trajectory(LINE, kind(MODEL, base_url=server.url, attempts=1))
    with pytest.raises(InputError, match="did you mean timeout"):
        kind(MODEL, timeuot=1)


def test_many_choices_and_unanswered_questions():
    with StandIn(Reply("B", chances={"B": 0.9, "The": 0.001}), Reply("The", chances={"The": 0.9})) as server:
        judge = rap.Judge(chat.Chat(MODEL, base_url=server.url))
        chances = judge.likelihoods("Which?", [str(number) for number in range(30)])
    assert (len(chances), sum(chances), chances.index(max(chances))) == (30, pytest.approx(1), 1)
    assert (judge.asked, judge.unanswered) == (2, 1)


@pytest.mark.parametrize(
    "reply",
    [Reply("", thinking="We", chances={"We": 0.9}), Reply("The", chances={"The": 0.9})],
    ids=["thinks", "talks"],
)
def test_a_model_that_answers_no_question_is_an_error(reply):
    with StandIn(reply, thinks=True) as server, pytest.raises(ProviderError) as caught:
        trajectory(LINE, planners.RAP(MODEL, base_url=server.url))
    assert caught.value.cause == "no_probabilities"


def test_the_unanswered_share_and_the_reasoning_are_shown(command):
    with StandIn(Reply("Yes", chances={"Yes": 0.8, "No": 0.1})) as server:  # and so it picks no letter
        planner = f"rap:{MODEL},base_url={server.url},depth=3,iterations=40"
        assert gridabs.play(LINE, planner, episodes=2).unanswered == pytest.approx(1 / 5)
        table = str(gridabs.evaluate(LINE, [], planners=[planner], episodes=1, speed_ups=[]))
        done = command("plan", "GridAbs-3x3-none", "--planner", planner, "--reasoning")
    assert "20% of" in table
    assert "20% of the questions unanswered" in done.stdout
    assert "right: best 0.25, good 0.89" in done.stdout
    with StandIn(json.dumps({"reasoning": "Go \x1b[2J on.", "plan": ["right"]})) as server:
        arguments = ["plan", "GridAbs-3x3-none", "--planner", f"cot:{MODEL},base_url={server.url}"]
        assert "Go " not in command(*arguments).stdout
        shown = command(*arguments, "--reasoning").stdout
    assert "Go " in shown
    assert "\x1b" not in shown


def test_with_a_real_model(real_model):
    # With two blocks the search is exhaustive, so it succeeds whatever the model thinks.
    mdp = blocksworld.generate(2, seed=1)
    settings = {"base_url": real_model.url, "depth": int(mdp.steps_to(mdp.goal)[0])}
    planner = planners.RAP(real_model.name, exploration=100, iterations=20, **settings)
    assert trajectory(mdp, planner).solved
    assert planner.judge.unanswered < planner.judge.asked
    imagining = planners.RAP(real_model.name, world="llm", iterations=1, **settings)
    assert trajectory(mdp, imagining).simulations == 1
    assert trajectory(grid("S. .G"), planners.ChainOfThought(real_model.name, base_url=real_model.url)).actions


def test_the_examples(real_model, capsys):
    assert isinstance(script("examples/rap_arithmetic.py").main(real_model.name, real_model.url, iterations=1), int)
    script("examples/rap_deduction.py").main(real_model.name, real_model.url, iterations=1)
    assert re.search(r"aggregated reward.*\n.*(So Pip is|No proof)", capsys.readouterr().out)

import dataclasses
import json

import pytest
import yaml

import gridabs
from gridabs.chat.mdp_text import MDPText
from gridabs.envs import blocksworld
from gridabs.errors import InputError, LimitError
from gridabs.providers.llm import Prompt
from tests.models import grid, open_grid, random_grid, random_mdp

MDP = gridabs.load("GridAbs-3x3-none")
PARTS = """\
instruction:
  - id: "mine"
    val: "Group {these} states, for $5. $goal"
context:
  - {id: domain2, val: Walls are solid.}
output:
  - {id: 1, val: Give your rationale too.}
  - {id: 2024-13-45, val: "Do not explain, just answer."}
"""


def test_the_twelve_prompts():
    texts = [Prompt(number).render(MDP) for number in range(12)]
    assert len(set(texts)) == 12
    assert Prompt().render(MDP) == texts[11]
    assert all("\n0 X 6\n1 2 4\nX 3 5\n" in text for text in texts[::2])
    assert all('{"goal": 5, "grid": [[0, "X", 6], [1, 2, 4], ["X", 3, 5]], "start": 0}' in text for text in texts[1::2])
    assert ['"rationale"' in text for text in texts] == [False] * 10 + [True] * 2
    assert not any("$" in text for text in texts)


def test_the_thesis_compositions_are_the_twelve(reference_data):
    compositions = yaml.safe_load((reference_data / "thesis/config.yml").read_text())["llm"]["compositions"]
    assert [Prompt(parts).composition for parts in compositions] == [Prompt(number).composition for number in range(12)]


@pytest.mark.parametrize(
    ("rows", "options", "said"),
    [
        ("S.. ..G", {}, "bottom right corner"),
        ("G.. ..S", {}, "top left corner"),
        ("S.. .G. ...", {}, "The goal is state 4."),
        ("GS. ..G", {}, "The goals are states 2 and 5."),
        ("S.X. .GX.", {}, "? is a cell that cannot be reached"),
        ("SH .G", {}, "short of the goal: state 2."),
        ("S. .G", {"slip": 0.9}, "probability 0.9 a move slips"),
        ("S. .G", {"step_cost": 0.25}, "any other -0.25."),
    ],
)
def test_what_is_said_is_true_of_the_map(rows, options, said):
    text = Prompt(2).render(grid(rows, **options))
    assert said in text
    assert ("corner" in text) == (rows.count("G") == 1 and "G" in rows[0] + rows[-1])


def test_only_a_true_grid_is_shown_as_one():
    assert all(MDPText(random_grid(seed, slip=seed % 3 / 4)).is_grid for seed in range(30))
    assert MDPText(gridabs.load("FrozenLake-v1")).is_grid
    others = [gridabs.load("CliffWalking-v1"), blocksworld.generate(3), random_mdp(1)]
    others.append(dataclasses.replace(MDP, action_names=("down", "up", "left", "right")))
    for mdp in others:
        for number in range(12):
            assert not any(word in Prompt(number).render(mdp) for word in ("grid", "wall", "map", "corner", "cell"))


@pytest.mark.parametrize("seed", range(5))
def test_the_json_form_holds_the_whole_table(seed):
    mdp = random_mdp(seed)
    states = json.loads(MDPText(mdp).as_json().splitlines()[-1])["states"]
    for state in range(mdp.n_states):
        for action in [] if mdp.terminal[state] else mdp.actions(state).tolist():
            shown = states[str(state)]["actions"][f"action {action}"]
            shown = [{"probability": 1, "to": shown, "reward": 0}] if isinstance(shown, int) else shown
            for one, true in zip(shown, mdp.outcomes(state, action), strict=True):
                assert (one["probability"], one["to"], one["reward"]) == pytest.approx(true, rel=1e-5)


def test_neighbour_forms():
    line = grid("S.G")
    assert "1: up -> 1; down -> 1; left -> 0; right -> 2 (reward 1)\n" in Prompt(
        {"representation": "neighbours"}
    ).render(line)
    assert "\n1 1 0\n1 1 1\n0 0 0\n" in Prompt({"representation": "matrix"}).render(line)
    blocks = blocksworld.generate(2)
    assert f"0 [{', '.join(blocks.facts[0])}]: {blocks.action_names[blocks.actions(0)[0]]} -> " in Prompt(0).render(
        blocks
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_own_parts(tmp_path, encoding):
    (file := tmp_path / "parts.yml").write_text(PARTS, encoding, newline="\r\n")
    prompt = Prompt({"instruction": "mine", "background_contexts": ["domain2"], "output": 1}, file)
    assert prompt.render(MDP).startswith("Group {these} states, for $5. The goal is state 5.\n")
    assert "Walls are solid." in prompt.render(MDP)
    assert (prompt.rationale, Prompt({"output": "2024-13-45"}, file).rationale) == (True, False)


def test_own_compositions_replace_the_twelve():
    own = {"instruction": {"mine": "Group."}, "compositions": [{"instruction": "mine"}]}
    assert Prompt(None, own).composition.instruction == "mine"
    with pytest.raises(InputError, match="from 0 to 0"):
        Prompt(1, own)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("instructions: []", "did you mean instruction"),
        ("output: [{id: a}]", "output.a.val is missing"),
        ("output: [{id: a, val: x}, {id: a, val: y}]", "used twice"),
        ("output:\n  a: x\n  a: y", "line 3.*given twice"),
        ("output: [", "line 1"),
        ("- a", "keys with values"),
        ("", "is empty"),
        ("output: !!python/name:os.getcwd", "not valid YAML"),
    ],
)
def test_a_wrong_file_is_explained(tmp_path, content, message):
    (file := tmp_path / "parts.yml").write_text(content)
    with pytest.raises(InputError, match=message):
        Prompt(11, file)


@pytest.mark.parametrize(
    "prompt", [12, -1, True, "gpt1", {"output": "out9"}, {"outptu": "out1"}, {"representation": "x"}]
)
def test_a_wrong_composition_is_refused(prompt):
    with pytest.raises(InputError):
        Prompt(prompt)


def test_a_huge_model_is_refused():
    with pytest.raises(LimitError):
        Prompt().render(open_grid(300))


def test_the_command_prints_the_prompt(command):
    done = command(
        "prompt", "GridAbs-3x3-none", "--prompt", 2, "--part", "context=test1,test3", "--answer-format", "free"
    )
    composition = Prompt(2).composition.changed({"background_contexts": ["test1", "test3"]})
    assert (composition.instruction, composition.background_contexts) == ("role1", ("test1", "test3"))
    assert done.stdout == Prompt(composition, answer_format="free").render(MDP) + "\n"


@pytest.mark.parametrize(
    ("kind", "ids"),
    [
        ("instruction", "basic1 basic2 basic3 basic4 cot1 cot2 role2 gpt2 hierarchy1"),
        ("context", "performance1 performance2 efficiency role1 background1 background2 background3 background4 test2"),
        ("output", "out3 out5"),
    ],
)
def test_the_parts_of_the_thesiss_first_round(kind, ids):
    for mdp in (MDP, blocksworld.generate(2)):
        texts = {Prompt({kind: name}).render(mdp) for name in ids.split()}
        assert len(texts) == len(ids.split())


def test_taxi_is_described_by_its_parts():
    assert "passenger" in Prompt().render(gridabs.load("Taxi-v4"))


def test_a_prompts_file_of_an_unknown_user_is_bad_input():
    with pytest.raises(gridabs.GridAbsError, match="no-such-user"):
        Prompt(prompts="~no-such-user/prompts.yaml")

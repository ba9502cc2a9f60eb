import json

import numpy as np
import pytest

import gridabs
from gridabs import chat, providers, study
from gridabs.chat.backends.base import TEMPLATE_TOKENS, most_tokens
from gridabs.envs import blocksworld
from gridabs.errors import ProviderError, ServerError


@pytest.mark.parametrize("form", ["clusters", "labels", "free"])
def test_the_command(command, real_model, form):
    # A small model often rambles in free text, so it gets many short attempts. With this seed, few are needed.
    done = command(
        "evaluate", "GridAbs-3x3-perfect", "--provider", f"llm:{real_model.name}", "--base-url", real_model.url,
        "--answer-format", form, "--prompt", 1, "--attempts", 60, "--max-tokens", 150, "--seed", 4, "--json",
        timeout=1200,
    )  # fmt: skip
    assert done.returncode == 0, done.stderr
    assert f'"answer_format": "{form}"' in done.stdout
    assert json.loads(done.stdout)["rows"][-1]["provider"].startswith(f"llm:{real_model.name}")


@pytest.mark.parametrize("mdp", [gridabs.load("GridAbs-5x5-perfect"), blocksworld.generate(2)], ids=["grid", "facts"])
def test_labels_need_no_repair_and_tokens_are_not_underestimated(real_model, mdp):
    record = gridabs.abstract(
        mdp, providers.LLM(real_model.name, base_url=real_model.url, answer_format="labels")
    ).record
    assert set(record["repairs"].values()) == {0}
    assert len(record["digest"]) == 64
    assert record["calls"][0]["prompt_tokens"] <= most_tokens(record["prompt"]) + TEMPLATE_TOKENS


def test_faults(real_model):
    mdp = gridabs.load("GridAbs-3x3-none")
    with pytest.raises(ServerError, match="ollama pull absent"):
        gridabs.abstract(mdp, providers.LLM("absent", base_url=real_model.url))
    with pytest.raises(ProviderError, match="cut off after 3 tokens"):
        gridabs.abstract(mdp, providers.LLM(real_model.name, base_url=real_model.url, max_tokens=3))


def test_an_openai_compatible_server(command, real_model, tmp_path):
    name = f"openai:{real_model.name}"
    url = f"{real_model.url}/v1"
    done = command(
        "evaluate", "GridAbs-3x3-perfect", "--provider", f"llm:{name}", "--base-url", url,
        "--answer-format", "labels", "--prompt", 1, "--json",
    )  # fmt: skip
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["rows"][-1]["provider"].startswith(f"llm:{name}")

    entry = {"name": "llm", "model": name, "base_url": url, "prompt": 1, "answer_format": "labels"}
    settings = {"maps": "GridAbs-3x3-none", "providers": entry, "samples": 2, "planners": [], "concurrency": 2}
    study.run(study.plan(settings), tmp_path / "out")
    samples = study.results(tmp_path / "out").samples
    assert (samples["reply_tokens"] > 0).tolist() == [True, True]

    with pytest.raises(ProviderError, match="cut off after 3 tokens") as caught:
        gridabs.abstract(gridabs.load("GridAbs-3x3-none"), providers.LLM(name, base_url=url, max_tokens=3, attempts=1))
    record = caught.value.record
    assert (record["cause"], record["reply"][0], record["reply_tokens"]) == ("cut_off", "{", 3)
    assert record["prompt_tokens"] > 100


@pytest.mark.parametrize("prefix", ["", "openai:"])
def test_probabilities_and_seeds(real_model, prefix):
    model = chat.Chat(prefix + real_model.name, base_url=real_model.url)
    chances = model.probabilities("Is ice cold? Answer Yes or No.", ["Yes", "No"])
    assert sum(chances) == pytest.approx(1)
    assert chances[0] != chances[1]
    schema = chat.object_schema(name=chat.text_schema(20))
    assert len({model.ask("Invent a name.", np.random.default_rng(seed), str, schema=schema) for seed in range(3)}) > 1

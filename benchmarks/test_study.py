"""A study of the thesis's size. With --benchmark-disable, both parts run on a fraction of it."""

import json
import time

import numpy as np
import pytest

import gridabs
from gridabs import planners, study
from gridabs.sources.grid.catalog import LAYOUTS
from gridabs.study.design.thesis import MODELS, folder_name

SWEEP = {"name": "mcts", "simulations": [8, 16, 32, 64, 128, 256, 512], "depth": [8, 16, 32, 64, 128]}


def kernel_seconds(results):
    """The CPU time of the study's own plays inside the kernel, with nothing set up or stored on the clock."""
    episodes, seconds = results.plan["episodes"], 0.0
    arrays = np.zeros(episodes), np.zeros(episodes, np.int64), np.zeros(episodes, np.bool_)
    limits = dict(zip(results.maps["map"], results.maps["max_steps"], strict=True))
    for (name, grouping), plays in results.plays.drop_duplicates("seed").groupby(["map", "grouping"]):
        mdp, abstraction = results.mdp(name), None if grouping == "ground" else results.abstraction(grouping)
        for play in plays.itertuples():
            agent = planners.MCTS(play.budget, play.planner_depth).agents(mdp, abstraction)()
            started = time.process_time()
            agent.play(play.seed, 0, episodes, limits[name], *arrays)
            seconds += time.process_time() - started
            assert agent.simulations == play.simulations
    return seconds


@pytest.mark.parametrize("workers", [1, 2])
def test_planning_sweep(benchmark, tmp_path, workers):
    """Ground, exact and a sampled grouping on nine maps at 35 budgets, and the identity control besides."""
    maps = [{"source": name, "max_steps": 2 * len(layout.split()) + 2} for name, layout in LAYOUTS.items()]
    settings = {"maps": maps, "providers": "random", "planners": SWEEP, "episodes": 2 if benchmark.disabled else 150}

    def run():
        started = time.process_time()
        study.run(study.plan(settings), tmp_path, workers=workers)
        return time.process_time() - started

    seconds = benchmark.pedantic(run, rounds=1)
    results = study.results(tmp_path)
    kernel = kernel_seconds(results)
    simulations = int(results.plays.drop_duplicates("seed")["simulations"].sum())
    benchmark.extra_info.update(simulations=simulations, cpu_seconds=seconds, kernel_seconds=kernel)
    print(f"\n{simulations:,} simulations in {seconds:.2f} s of CPU, {seconds / kernel:.3f} times the kernel's")


def made_up_answers(folder, models, prompts):
    """Files in the thesis's layout: the exact abstraction with some states moved, after 4,000 characters of words."""
    rng = np.random.default_rng(0)
    words = np.array(["".join(rng.choice(list("etaoinshrdlu"), 4)) for _ in range(500)])
    for name, layout in LAYOUTS.items():
        exact = gridabs.abstract(gridabs.load(name), "exact").labels
        (own := folder / "llm_scoring" / folder_name(layout.replace(" ", "\n"))).mkdir(parents=True)
        for rank, model in enumerate(models):
            for prompt in range(prompts):
                moved = rng.random((20, len(exact))) < 0.1 + 0.04 * rank + 0.1 * (prompt % 2 == 0)
                labels = np.where(moved, rng.integers(exact.max() + 1, size=moved.shape), exact)
                clusters = [None if rng.random() < 0.01 * rank else gridabs.Abstraction(row).clusters for row in labels]
                replies = [f"{' '.join(rng.choice(words, 800).tolist())}\n{answer}" for answer in clusters]
                answers = {"raw_responses": replies, "cleaned_responses": clusters, "scores": [None] * 20}
                (own / f"{prompt}_{model['name'].replace(':', '_')}_out.json").write_text(json.dumps(answers))


def test_report(benchmark, tmp_path):
    """17,280 samples with their replies, and 35 plays for each of the 864 rows."""
    models, prompts = (MODELS[:1], 2) if benchmark.disabled else (MODELS, 12)
    made_up_answers(tmp_path, models, prompts)
    summary = study.run(study.plan_import(tmp_path, episodes=2), tmp_path / "out")
    assert summary.samples == 9 * len(models) * prompts * 20
    page = benchmark.pedantic(study.report, (tmp_path / "out",), rounds=1)
    benchmark.extra_info.update(samples=summary.samples, plays=summary.plays, megabytes=page.stat().st_size / 1e6)

"""Who a study ranks first, and says to beat chance."""

import numpy as np
import pandas as pd
import pytest

import gridabs
from gridabs import Abstraction, GridAbsError, study
from gridabs.errors import ProviderError
from gridabs.scores.chance import shuffled
from gridabs.study.analysis import comparing
from tests.llm.standin import StandIn
from tests.models import NINE
from tests.study.support import MAPS, by_seed, llm, query, run
from tests.study.test_report import Page

HERE = "tests.study.test_verdicts"
PUBLISHED = {}  # by the map's name


def by_distance(mdp, rng):
    return Abstraction(mdp.steps_to(mdp.goal))


def guesser(mdp, rng):
    if mdp.n_states > 10:
        raise ProviderError("too large")
    return Abstraction(rng.integers(5, size=mdp.n_states))


def published(mdp, rng, is_shuffled):
    groupings = PUBLISHED[mdp.name]
    grouping = groupings[rng.integers(len(groupings))]
    return shuffled(mdp, grouping, rng) if is_shuffled else grouping


def results_of(folder, **settings):
    study.run(study.plan({"maps": NINE, "planners": []} | settings), folder)
    return study.results(folder)


def test_no_trick_ranks_above_a_good_grouping_or_beats_chance(tmp_path):
    good = ["exact", f"{HERE}:by_distance"]
    tricks = ["identity", "random", "random:1", "repaired:random:1", f"{HERE}:guesser"]
    results = results_of(tmp_path, providers=tricks + good, samples=6)
    ranking = results.ranking("provider")
    assert ranking["provider"].tolist()[:2] == good[::-1]
    assert ranking["rank"].tolist()[:2] == [1, 2]
    assert ranking["rank"][2:].min() == 3
    assert ranking["beats_chance"].tolist() == [True] * 2 + [False] * 5
    assert ranking["maps"].tolist() == [9] * 7
    repaired = ranking.iloc[-1]
    assert (repaired["aid"], repaired["merit"]) == ("repair", ranking["merit"][1])
    assert repaired["over_chance"] == pytest.approx(0)

    text = Page(study.report(tmp_path).read_text()).text
    answer = text[text.index("The answer") : text.index("Value kept is 1")]
    assert [line.split()[0] for line in answer.splitlines() if "beats chance" in line] == good[::-1]
    assert "36 of its 54 samples failed" in answer


def test_the_thesis_groupings_differ_from_their_shuffles(thesis_groupings, tmp_path):
    for mdp, clusters, _ in thesis_groupings:
        PUBLISHED.setdefault(mdp.name, []).append(Abstraction.from_clusters(clusters, mdp.n_states))
    results = results_of(tmp_path, providers={"name": f"{HERE}:published", "is_shuffled": [False, True]}, samples=20)
    ranking = results.ranking("provider")
    assert ranking["merit"].tolist() == pytest.approx([0.06, 0], abs=0.025)
    assert ranking["beats_chance"].tolist() == [True, False]
    for tests in (results.anova, results.tukey):
        assert tests.query("measure == 'merit' and factor == 'model'")["verdict"].tolist() == ["differs"]


def simulated(pool, rng, providers, samples):
    """The rows and samples of a study whose providers all draw from one `pool` of random groupings."""
    drawn = pool.groupby("map").sample(providers * samples, random_state=rng)
    names = np.tile(np.arange(providers).repeat(samples), pool["map"].nunique()).astype(str)
    drawn = drawn.assign(provider=names, model=names)
    keys = ["map", "map_size", "abstractability", "provider", "model", "aid"]
    rows = drawn.groupby(keys)[["merit", "over_chance"]].mean().reset_index()
    deviations = drawn.groupby(keys)["merit"].std().to_numpy()
    return rows.assign(prompt=None, samples=samples, failed=0, merit_sd=deviations), drawn


@pytest.mark.parametrize(("samples", "clusters"), [(1, 6), (5, 3)])
def test_few_studies_of_nothing_claim_something(tmp_path, samples, clusters):
    pool = results_of(tmp_path, maps=NINE[:6], providers=f"random:{clusters}", samples=60).samples
    rng = np.random.default_rng(0)
    claims = 0
    for _ in range(40):
        rows, drawn = simulated(pool, rng, 3, samples)
        factor = comparing.statistics.anova(*comparing._design(rows, "merit", "model"))["p"]
        by_samples = comparing.statistics.welch(list(comparing._by_samples(rows, "merit", "model").values()))
        factor = comparing._either(factor, by_samples)
        families = [comparing.chance_tests(drawn, "model"), pd.Series([factor])]
        claims += any((comparing._adjusted(p) < 0.05).any() for p in families)
    assert claims <= 3


def test_means_are_over_the_rows_that_all_have(tmp_path):
    results = results_of(tmp_path, maps=[NINE[1], NINE[5]], providers=["exact", "random", f"{HERE}:guesser"], samples=2)
    ranking = results.ranking(rank_by="similarity").set_index("model")
    small = results.rows.query("map == @NINE[1]").set_index("model")
    assert ranking["similarity"].to_dict() == pytest.approx(small["similarity"].to_dict())
    assert ranking["maps"].tolist() == [1, 1, 1]


def test_models_are_compared_on_the_prompts_that_all_had(tmp_path):
    with StandIn(by_seed) as server:
        run(tmp_path, providers=[llm(server.url, prompt=[1, 11]), llm(server.url, model="b", prompt=1)], planners=[])
    results = study.results(tmp_path / "out")
    expected = results.rows.query("prompt == '1'").groupby("model")["merit"].mean()
    assert results.ranking("model").set_index("model")["merit"].to_dict() == pytest.approx(expected.to_dict())
    tries = results.samples["tries"]
    assert tries.sum() == len(results.replies)
    assert tries.max() > 1


@pytest.mark.parametrize("rank_by", ["merit", "similarity"])
def test_best_of_chooses_as_the_study_ranks(tmp_path, rank_by):
    providers = {"name": "random", "clusters": 4, "best_of": [1, 6]}
    results = results_of(tmp_path, maps=MAPS[0], providers=providers, samples=3, rank_by=rank_by)
    assert results.providers["aid"].tolist() == ["", f"best of 6 by {rank_by}"]
    chosen = gridabs.providers.BestOf("random:4", 6, rank_by)
    for sample in results.samples.query("aid != ''").itertuples():
        assert results.abstraction(sample.grouping) == gridabs.abstract(results.mdp(MAPS[0]), chosen, seed=sample.seed)
    with pytest.raises(GridAbsError, match="best_by needs best_of"):
        study.plan({"maps": MAPS, "providers": {"name": "random", "best_by": "merit"}})


def test_the_best_of_random_groupings_is_no_better_than_chance(tmp_path):
    ranking = results_of(tmp_path, maps=MAPS, providers={"name": "random:4", "best_of": 6}, samples=6).ranking()
    assert ranking["merit"][0] > 0.1 > ranking["over_chance"][0]
    assert not ranking["beats_chance"][0]


def test_learners_are_swept_as_planners_are(tmp_path):
    settings = {
        "maps": MAPS,
        "providers": "random:1",
        "learners": {"name": "q-learning", "epsilon": [0.1, 0.5]},
        "runs": 3,
    }
    assert study.estimate(study.plan(settings)).runs >= 2 * 2 * 3 * 3
    results = results_of(tmp_path, **settings)
    assert (len(results.efforts), results.missing()) == (2 * 2 * 3, (0, 0))
    for row in results.efforts.itertuples():
        learner = gridabs.learners.QLearning(row.learner_epsilon)
        found = gridabs.speed_up(
            results.mdp(row.map), learner, results.abstraction(row.grouping), runs=3, seed=row.seed
        )
        assert (None if pd.isna(row.speed_up) else row.speed_up) == found.ratio
    assert study.run(study.plan(settings | {"planners": []}), tmp_path).plays == 0
    assert "never" in Page(study.report(tmp_path).read_text()).text
    assert (tmp_path / "csv/efforts.csv") in results.export(tmp_path / "csv")


def with_own_record(mdp, rng):
    return Abstraction(mdp.steps_to(mdp.goal), {"rule": "near", "checked": "by eye", "repairs": [1], "failures": "no"})


def test_a_record_may_mean_something_else_by_our_names(tmp_path):
    with StandIn(by_seed) as server:
        run(tmp_path, maps=MAPS[0], samples=1, planners=[], providers=[llm(server.url), f"{HERE}:with_own_record"])
    assert study.results(tmp_path / "out").samples["repair_count"].isna().iloc[-1]
    assert "near" in Page(study.report(tmp_path / "out").read_text()).text


def test_a_grouping_is_not_blamed_where_the_identity_never_got_there(tmp_path):
    run(tmp_path, maps=MAPS[0], samples=1, planners=[], providers="random:1", learners="q-learning", runs=1)
    query(tmp_path / "out", "UPDATE plays SET effort = json_set(effort, '$.identity_effort', NULL)")
    assert "neither gets there" in Page(study.report(tmp_path / "out").read_text()).text

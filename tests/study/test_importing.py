import json
from collections import defaultdict

import pytest

from gridabs import GridAbsError, study
from gridabs.sources.grid.catalog import LAYOUTS
from gridabs.study.design.thesis import folder_name

PARTIAL = "map_3x3_36a9049c34"


def publish(root, name, clusters, scores=None, folder=PARTIAL):
    path = root / "outputs/llm_scoring" / folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    answers = {"raw_responses": list(map(str, clusters)), "cleaned_responses": clusters}
    path.write_text(json.dumps(answers | {"scores": scores or [0.5] * len(clusters)}))
    return path


def test_answers_are_scored_again_and_played(tmp_path, command):
    publish(tmp_path, "0_llama3.1_out.json", [[[0, 1, 5], [3, 4], [2, 6]], [[0, 1]]], [4 / 11, 0.1])
    publish(tmp_path, "11_deepseek-r1_14b_out.json", [[list(range(7))]])
    done = command("study", "import", "outputs", "--out", "out", "--episodes", 2)
    assert "Ran 3 samples and 175 plays" in done.stdout
    results = study.results(tmp_path / "out")
    assert results.providers[["model", "size", "representation"]].to_numpy().tolist() == [
        ["deepseek-r1:14b", 14, "json"],
        ["llama3.1:8b", 8, "text"],
    ]
    assert results.samples["published_similarity"][1] == pytest.approx(4 / 11)
    assert results.failures["cause"].tolist() == ["no partition"]
    assert results.replies["text"].tolist()[1:] == ["[[0, 1, 5], [3, 4], [2, 6]]", "[[0, 1]]"]
    assert results.maps[["map", "max_steps"]].to_numpy().tolist() == [["GridAbs-3x3-partial", 8]]
    assert study.estimate(study.plan_import(tmp_path, episodes=2), tmp_path / "out") == study.Estimate(0, 0, 0, 0)


def test_faults_name_their_file(tmp_path):
    with pytest.raises(GridAbsError, match="holds no answers"):
        study.plan_import(tmp_path)
    path = publish(tmp_path, "0_a_out.json", [[[0]]], [0.1, 0.2])
    with pytest.raises(GridAbsError, match=r"0_a_out\.json: .* equally long"):
        study.plan_import(tmp_path)
    path.write_text('{"raw_responses": [')
    with pytest.raises(GridAbsError, match=r"0_a_out\.json is not valid JSON"):
        study.plan_import(tmp_path)
    path.unlink()
    publish(tmp_path, "0_a_out.json", [[[0, 1, 2, 3]]], folder=folder_name(". .\n. G"))
    with pytest.raises(GridAbsError, match=r"map_2x2_\w+ is for a map that is not in the thesis"):
        study.plan_import(tmp_path)
    (tmp_path / "config.yml").write_text('game: [". .\\n. G"]')
    assert study.plan_import(tmp_path).maps[0].mdp.n_states == 4


def test_the_published_file(reference_data, tmp_path):
    study.run(study.plan_import(reference_data / "thesis", episodes=2), tmp_path)
    samples = study.results(tmp_path).samples
    assert len(samples) == 20
    assert samples["published_similarity"].tolist() == pytest.approx(samples["published_score"].tolist(), abs=1e-12)
    assert "llama3.1:8b" in study.report(tmp_path).read_text()


def test_published_scores_on_all_nine_maps(reference_data, tmp_path):
    files = defaultdict(list)
    for row in map(json.loads, (reference_data / "thesis/groupings.jsonl").read_text().splitlines()):
        folder = folder_name(LAYOUTS[f"GridAbs-{row['map']}"].replace(" ", "\n"))
        files[folder, f"{row['prompt']}_{row['model']}_out.json"].append(row)
    for (folder, name), rows in files.items():
        publish(tmp_path, name, [row["clusters"] for row in rows], [row["score"] for row in rows], folder)
    config = {"game": [layout.replace(" ", "\n") for layout in LAYOUTS.values()]}
    config["mcts_variables"] = {"simulation_limit": 8, "simulation_depth": 8, "runs": 2}
    (tmp_path / "config.yml").write_text(json.dumps(config))
    study.run(study.plan_import(tmp_path), tmp_path / "out")
    samples = study.results(tmp_path / "out").samples
    assert (len(samples), samples["map"].nunique()) == (232, 9)
    assert samples["published_similarity"].tolist() == pytest.approx(samples["published_score"].tolist(), abs=1e-12)


def test_an_empty_map_in_the_config_is_bad_input(tmp_path):
    publish(tmp_path, "0_llama3.1_out.json", [[[0]]])
    (tmp_path / "config.yml").write_text('game: [""]')
    with pytest.raises(GridAbsError, match="the map is empty"):
        study.plan_import(tmp_path)

"""Reading, generating and drawing maps."""

import io

import pytest

import gridabs
from gridabs.envs import draw, draw_text, maze, random_map, rooms

SIZE = 1000


@pytest.mark.benchmark(group="read 1000x1000")
@pytest.mark.parametrize("separator", ["", " ", ","], ids=["plain", "spaced", "spreadsheet"])
def test_read(benchmark, separator, tmp_path):
    grid = random_map(SIZE)
    (path := tmp_path / "map.txt").write_text("\n".join(map(separator.join, grid.to_text().split())))
    assert benchmark(gridabs.GridMap.from_file, path) == grid


@pytest.mark.benchmark(group="read 1000x1000")
def test_to_mdp(benchmark):
    benchmark(random_map(SIZE).to_mdp)


@pytest.mark.benchmark(group="generate 1000x1000")
@pytest.mark.parametrize("generate", [random_map, maze, rooms])
def test_generate(benchmark, generate):
    benchmark(generate, SIZE)


@pytest.mark.benchmark(group="generate 316x316 of a kind")
@pytest.mark.parametrize("kind", ["none", "partial", "perfect"])
def test_generate_checked(benchmark, kind):
    benchmark(random_map, 316, kind=kind)


@pytest.mark.benchmark(group="draw")
@pytest.mark.parametrize("size", [9, 100])
@pytest.mark.parametrize("medium", ["text", "png"])
def test_draw(benchmark, size, medium):
    mdp = gridabs.load(random_map(size, kind="perfect"))
    grouping = gridabs.abstract(mdp, "random")
    if medium == "text":
        benchmark(draw_text, mdp, grouping, compare=True, color=True)
    else:
        benchmark(lambda: draw(mdp, grouping, compare=True).savefig(io.BytesIO(), format="png"))

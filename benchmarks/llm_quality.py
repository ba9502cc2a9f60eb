"""How often a model's answer is usable, and how its groupings score beside random ones.

python benchmarks/llm_quality.py llama3.1:8b --maps GridAbs-9x9-perfect --samples 20
"""

import argparse
import os
from collections import Counter
from statistics import fmean

import gridabs
from gridabs import providers
from gridabs.errors import LimitError, ProviderError

COLUMNS = ["map", "provider", "usable", "at once", "repairs", "clusters", "merit", "value kept"]


def row(mdp, provider, samples):
    """Means are over the usable samples, but a failed one counts as merit 0."""
    usable, failures = [], Counter()
    for seed in range(samples):
        try:
            usable.append(gridabs.abstract(mdp, provider, seed=seed))
        except (ProviderError, LimitError) as error:
            failures[error.cause or "too_long"] += 1
    records = [sample.record for sample in usable if "calls" in (sample.record or {})]
    scores = [gridabs.score(mdp, sample, measures=["merit", "value_kept"]) for sample in usable]

    def mean(values, digits):
        return f"{fmean(values):.{digits}f}" if values else "-"

    causes = ", ".join(f"{count} {cause}" for cause, count in failures.items())
    return [
        mdp.name.removeprefix("GridAbs-"),
        provider.name,
        f"{len(usable)}/{samples}" + f" ({causes})" * bool(causes),
        str(sum(not record["failures"] for record in records)) if records else "-",
        mean([sum(record["repairs"].values()) for record in records if "repairs" in record], 1),
        mean([score.clusters for score in scores], 1),
        mean([score.merit for score in scores] + [0] * failures.total(), 2),
        mean([score.value_kept for score in scores], 2),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--maps", nargs="+", default=["GridAbs-3x3-perfect", "GridAbs-9x9-perfect"])
    parser.add_argument("--formats", nargs="+", default=["clusters", "labels", "free", "rule"])
    parser.add_argument("--prompt", type=int)
    parser.add_argument("--samples", type=int, default=20)
    parser.add_argument("--base-url", default=os.environ.get("GRIDABS_TEST_OLLAMA_URL"))
    asked = parser.parse_args()
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    for mdp in map(gridabs.load, asked.maps):
        rows = [(providers.Exact(), 1), (providers.RuleSearch(), 1), (providers.Random(), asked.samples)]
        for model in asked.models:
            for form in asked.formats:
                rows.append(
                    (
                        providers.LLM(model, answer_format=form, prompt=asked.prompt, base_url=asked.base_url),
                        asked.samples,
                    )
                )
        for provider, samples in rows:
            print(f"| {' | '.join(row(mdp, provider, samples))} |", flush=True)


if __name__ == "__main__":
    main()

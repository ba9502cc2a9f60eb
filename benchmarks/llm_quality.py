"""How often a model's answer is usable, and how its groupings score beside random ones.

python benchmarks/llm_quality.py llama3.1:8b --maps GridAbs-9x9-perfect --samples 20
"""

import argparse
import os
from collections import Counter
from statistics import fmean

import gridabs
from gridabs import providers
from gridabs.errors import ProviderError

COLUMNS = ["map", "provider", "usable", "at once", "repairs", "clusters", "similarity", "adjusted Rand", "value loss"]


def row(mdp, provider, samples):
    """Means are over the usable samples."""
    usable, failures = [], Counter()
    for seed in range(samples):
        try:
            usable.append(gridabs.abstract(mdp, provider, seed=seed))
        except ProviderError as error:
            failures[error.record["cause"]] += 1
    records = [sample.record for sample in usable if sample.record]
    scores = [gridabs.score(mdp, sample) for sample in usable]

    def mean(values, digits):
        return f"{fmean(values):.{digits}f}" if values else "-"

    causes = ", ".join(f"{count} {cause}" for cause, count in failures.items())
    return [
        mdp.name.removeprefix("GridAbs-"),
        provider.name,
        f"{len(usable)}/{samples}" + f" ({causes})" * bool(causes),
        str(sum(not record["failures"] for record in records)) if records else "-",
        mean([sum(record["repairs"].values()) for record in records], 1),
        mean([score.clusters for score in scores], 1),
        *(
            mean([getattr(score, name) for score in scores], 3)
            for name in ("similarity", "adjusted_rand", "value_loss")
        ),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--maps", nargs="+", default=["GridAbs-3x3-perfect", "GridAbs-9x9-perfect"])
    parser.add_argument("--formats", nargs="+", default=["clusters", "labels", "free"])
    parser.add_argument("--samples", type=int, default=20)
    parser.add_argument("--base-url", default=os.environ.get("GRIDABS_TEST_OLLAMA_URL"))
    asked = parser.parse_args()
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    for mdp in map(gridabs.load, asked.maps):
        rows = [(providers.Exact(), 1), (providers.Identity(), 1), (providers.Random(), 1000)]
        for model in asked.models:
            for form in asked.formats:
                rows.append((providers.LLM(model, answer_format=form, base_url=asked.base_url), asked.samples))
        for provider, samples in rows:
            print(f"| {' | '.join(row(mdp, provider, samples))} |", flush=True)


if __name__ == "__main__":
    main()

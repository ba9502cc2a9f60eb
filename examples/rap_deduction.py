"""RAP on a chain of deductions: a state is the latest fact about Pip, and an action is a rule.

python examples/rap_deduction.py MODEL [BASE_URL]
"""

import math
import sys
from statistics import fmean

import numpy as np
from pydantic import BaseModel

from gridabs import chat
from gridabs.planners import rap

RULES = [
    "Every wren is a songbird.",
    "Every trout is cold-blooded.",
    "Every songbird is a bird.",
    "Every wren is small.",
    "Every bird is warm-blooded.",
]
FACTS = [f"Pip is {kind}." for kind in ("a wren", "a songbird", "a bird", "small", "warm-blooded", "cold-blooded")]
PROBLEM = f"{' '.join(RULES)} {FACTS[0]} We want to prove whether Pip is warm-blooded or cold-blooded."


class Conclusion(BaseModel):
    fact: str


class Deduction:
    """The reward is the rule's log-likelihood plus its self-evaluation. The model draws each conclusion."""

    def __init__(self, model, rng):
        self.model = model
        self.judge = rap.Judge(model)
        self.rng = rng

    def initial(self):
        return FACTS[0]

    def actions(self, fact):
        known = f"{PROBLEM}\nSo far we know: {fact}"
        likelihoods = self.judge.likelihoods(f"{known}\nWhich rule comes next?", RULES)
        return {
            rule: math.log(chance) + self.judge.self_evaluation(f'{known}\nDoes the rule "{rule}" apply to that?')
            for rule, chance in zip(RULES, likelihoods, strict=True)
        }

    def step(self, fact, rule, cheap):
        prompt = f'{fact} {rule} What follows about Pip? Answer as JSON with the key "fact".'
        schema = chat.object_schema(fact={"enum": FACTS})
        drawn = self.model.ask(prompt, self.rng, lambda answer: chat.read_json(answer, Conclusion), schema=schema)
        return drawn.fact, cheap

    def is_terminal(self, fact):
        return fact.endswith("-blooded.")


def main(name, base_url=None, iterations=10):
    task = Deduction(chat.Chat(name, base_url=base_url), np.random.default_rng(0))
    proof = rap.search(task, depth=4, iterations=iterations, along=fmean, over=fmean).best()
    print("\n".join(f"{node.action} So {node.state}" for node in proof) if proof else "No proof was found.")
    return proof


if __name__ == "__main__":
    main(*sys.argv[1:3]) if sys.argv[1:] else sys.exit(__doc__)

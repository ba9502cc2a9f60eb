"""RAP on a word problem: a state is the sub-questions answered so far, and an action is the next one.

python examples/rap_arithmetic.py MODEL [BASE_URL]
"""

import math
import sys
from statistics import fmean

import numpy as np
from pydantic import BaseModel

from gridabs import chat
from gridabs.planners import rap

STORY = "A baker fills 4 trays with 6 buns each. She sells 9 buns."
QUESTION = "How many buns are left?"
DEPTH = 3


class SubQuestion(BaseModel):
    question: str


class Answer(BaseModel):
    number: int


class Arithmetic:
    """The reward is sqrt(self-evaluation x confidence). Before stepping, confidence is taken to be 1."""

    def __init__(self, model, rng):
        self.model = model
        self.judge = rap.Judge(model)
        self.rng = rng

    def initial(self):
        return ()

    def actions(self, state):
        prompt = f'{self.text(state)}\nAsk one simpler question that helps. Answer as JSON with the key "question".'
        schema = chat.object_schema(question=chat.text_schema(120))
        proposed = [self.ask(prompt, SubQuestion, schema).question for _ in range(2 if len(state) < DEPTH - 1 else 0)]
        return {
            question: math.sqrt(
                self.judge.self_evaluation(f'{self.text(state)}\nIs it useful to ask "{question}" next?')
            )
            for question in dict.fromkeys([*proposed, QUESTION])
        }

    def step(self, state, question, cheap):
        prompt = f'{self.text(state)}\n{question} Answer as JSON with the key "number".'
        schema = chat.object_schema(number=chat.below_schema(10**6))
        number, share = rap.confidence(lambda: self.ask(prompt, Answer, schema).number)
        return (*state, (question, number)), cheap * math.sqrt(share)

    def is_terminal(self, state):
        return bool(state) and state[-1][0] == QUESTION

    def text(self, state):
        return "\n".join([f"{STORY} {QUESTION}", *(f"{question} {number}" for question, number in state)])

    def ask(self, prompt, shape, schema):
        return self.model.ask(prompt, self.rng, lambda answer: chat.read_json(answer, shape), schema=schema)


def main(name, base_url=None, iterations=10):
    task = Arithmetic(chat.Chat(name, base_url=base_url), np.random.default_rng(0))
    tree = rap.search(task, depth=DEPTH, iterations=iterations, along=fmean, over=max)
    for node in tree.best():
        print(*node.state[-1])
    votes = tree.aggregate(lambda state: state[-1][1])
    print("Answers by aggregated reward:", {answer: round(reward, 2) for answer, reward in votes.items()})
    return next(iter(votes))


if __name__ == "__main__":
    main(*sys.argv[1:3]) if sys.argv[1:] else sys.exit(__doc__)

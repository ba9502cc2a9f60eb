"""The rewards that come from a language model. The fourth kind, a task's own heuristic, needs none."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from string import ascii_uppercase
from typing import TypeVar

from gridabs import checks
from gridabs.chat import MAX_CHOICES, Chat

Answer = TypeVar("Answer", bound=Hashable)

MAX_REMEMBERED = 10_000


class Judge:
    """Reads a model's opinion off the probabilities of its first token. Each question is asked once."""

    def __init__(self, chat: Chat) -> None:
        self.chat = chat
        self.asked = 0
        self.unanswered = 0  # questions for which no choice was among the likeliest tokens, so all counted alike
        self._known: dict[str, list[float]] = {}

    def likelihoods(self, question: str, choices: Sequence[str]) -> list[float]:
        """The probability of each choice's letter, since Ollama cannot score a given continuation.

        More choices than a server reports are asked in batches, each weighted by its size.
        """
        chances = []
        for first in range(0, len(choices), MAX_CHOICES):
            batch = dict(zip(ascii_uppercase, choices[first : first + MAX_CHOICES], strict=False))
            menu = "\n".join(f"{letter}. {choice}" for letter, choice in batch.items())
            own = self._chances(f"{question}\n{menu}\nAnswer with one letter only.", list(batch))
            chances += [chance * len(batch) / len(choices) for chance in own]
        return chances

    def self_evaluation(self, question: str) -> float:
        """The probability of yes against no."""
        return self._chances(f"{question} Answer Yes or No.", ["Yes", "No"])[0]

    def _chances(self, prompt: str, words: list[str]) -> list[float]:
        if len(words) == 1:
            return [1.0]
        if (chances := self._known.get(prompt)) is None:
            chances = self.chat.probabilities(prompt, words)
            self.asked += 1
            self.unanswered += chances is None
            if len(self._known) >= MAX_REMEMBERED:
                self._known.clear()
            chances = self._known[prompt] = chances or [1 / len(words)] * len(words)
        return chances


def confidence(sample: Callable[[], Answer], samples: int = 8) -> tuple[Answer, float]:
    """The commonest of up to `samples` answers, and its share. Sampling stops once no other answer can draw level."""
    counts: Counter[Answer] = Counter()
    for drawn in range(1, checks.whole("samples", samples) + 1):
        counts[sample()] += 1
        first, second, *_ = [*sorted(counts.values(), reverse=True), 0]
        if first - second > samples - drawn:
            break
    answer, count = counts.most_common(1)[0]
    return answer, count / counts.total()

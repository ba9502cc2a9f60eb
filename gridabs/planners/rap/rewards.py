"""The rewards that come from a language model. The fourth kind, a task's own heuristic, needs none."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from string import ascii_uppercase
from typing import TypeVar

from gridabs._util import checks
from gridabs.chat import MAX_CHOICES, Chat

Answer = TypeVar("Answer", bound=Hashable)

MAX_REMEMBERED = 10_000


class Judge:
    """Reads a model's opinion off the probabilities of its first token. Each question is asked once.

    Args:
        chat: The model.

    Attributes:
        asked: The questions so far.
        unanswered: Those for which no choice was among the likeliest tokens, so that all counted alike.
    """

    def __init__(self, chat: Chat) -> None:
        self.chat = chat
        self.asked = 0
        self.unanswered = 0
        self._known: dict[str, list[float]] = {}

    def likelihoods(self, question: str, choices: Sequence[str]) -> list[float]:
        """How likely the model is to pick each choice, by its letter, since Ollama cannot score a continuation.

        Args:
            question: What is asked.
            choices: The answers. More than a server reports are asked in batches, each weighted by its size.

        Returns:
            One probability a choice.
        """
        chances = []
        for first in range(0, len(choices), MAX_CHOICES):
            batch = dict(zip(ascii_uppercase, choices[first : first + MAX_CHOICES], strict=False))
            menu = "\n".join(f"{letter}. {choice}" for letter, choice in batch.items())
            own = self._chances(f"{question}\n{menu}\nAnswer with one letter only.", list(batch))
            chances += [chance * len(batch) / len(choices) for chance in own]
        return chances

    def self_evaluation(self, question: str) -> float:
        """The probability that the model answers `question` with yes and not with no."""
        return self._chances(f"{question} Answer Yes or No.", ["Yes", "No"])[0]

    def _chances(self, prompt: str, words: list[str]) -> list[float]:
        if len(words) == 1:
            return [1.0]
        if prompt not in self._known:
            chances = self.chat.probabilities(prompt, words)
            self.asked += 1
            if chances is None:
                self.unanswered += 1
                chances = [1 / len(words)] * len(words)
            if len(self._known) >= MAX_REMEMBERED:
                self._known.clear()
            self._known[prompt] = chances
        return self._known[prompt]


def confidence(sample: Callable[[], Answer], samples: int = 8) -> tuple[Answer, float]:
    """The commonest of several answers.

    Args:
        sample: Draws one answer.
        samples: The most to draw. Drawing stops once no other answer can draw level.

    Returns:
        The answer, and its share of those drawn.
    """
    counts: Counter[Answer] = Counter()
    for drawn in range(1, checks.whole("samples", samples) + 1):
        counts[sample()] += 1
        first, second, *_ = [*sorted(counts.values(), reverse=True), 0]
        if first - second > samples - drawn:
            break
    answer, count = counts.most_common(1)[0]
    return answer, count / counts.total()

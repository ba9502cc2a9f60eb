"""The rewards that come from a language model. The fourth kind, a task's own heuristic, needs none."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from string import ascii_uppercase
from typing import TypeVar

from gridabs._util import checks
from gridabs.chat import MAX_CHOICES, Chat
from gridabs.errors import Cause, ProviderError

Answer = TypeVar("Answer", bound=Hashable)

MAX_REMEMBERED = 10_000
MAX_UNANSWERED = 10  # of the first questions, after which a model counts as unable to answer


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
        self._known: dict[str, Sequence[float] | None] = {}

    def likelihoods(self, question: str, choices: Sequence[str], tally: Counter[str] | None = None) -> list[float]:
        """How likely the model is to pick each choice, by its letter, since Ollama cannot score a continuation.

        Args:
            question: What is asked.
            choices: The answers. More than a server reports are asked in batches, each weighted by its size.
            tally: Counts the `questions` and those `unanswered`, remembered ones too.

        Returns:
            One probability a choice.
        """
        chances = []
        for first in range(0, len(choices), MAX_CHOICES):
            batch = dict(zip(ascii_uppercase, choices[first : first + MAX_CHOICES], strict=False))
            menu = "\n".join(f"{letter}. {choice}" for letter, choice in batch.items())
            own = self._chances(f"{question}\n{menu}\nAnswer with one letter only.", list(batch), tally)
            chances += [chance * len(batch) / len(choices) for chance in own]
        return chances

    def self_evaluation(self, question: str, tally: Counter[str] | None = None) -> float:
        """The probability that the model answers `question` with yes and not with no. `tally` is as above."""
        return self._chances(f"{question} Answer Yes or No.", ["Yes", "No"], tally)[0]

    def _chances(self, prompt: str, words: list[str], tally: Counter[str] | None) -> list[float]:
        if len(words) == 1:
            return [1.0]
        chances = self._known.get(prompt, ())
        if chances == ():
            chances = self.chat.probabilities(prompt, words)
            self.asked += 1
            self.unanswered += chances is None
            if len(self._known) >= MAX_REMEMBERED:
                self._known.clear()
            self._known[prompt] = chances
        if tally is not None:
            tally.update(questions=1, unanswered=int(chances is None))
        if self.unanswered == self.asked >= MAX_UNANSWERED:
            raise self.silence()
        return list(chances or [1 / len(words)] * len(words))

    def silence(self) -> ProviderError:
        """The error for a model that has answered nothing."""
        message = f"{self.chat.name} began no reply with any of the choices, as when a model cannot stop thinking"
        return ProviderError(f"{message}; use another model", cause=Cause.NO_PROBABILITIES)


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

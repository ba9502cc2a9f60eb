"""Asking a model until its answer is usable, within a deadline and a number of attempts."""

import copy
import hashlib
import json
import re
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, TypeVar

import numpy as np

from gridabs import checks
from gridabs.chat import journal
from gridabs.chat.answers import split_thinking
from gridabs.chat.calls import ADVICE, FINAL_FAULTS, PASSING_FAULTS, SERVER_FAULTS, Backend, Call, Fault, Request
from gridabs.chat.langchain import backend_for
from gridabs.chat.ollama import Ollama
from gridabs.errors import GridAbsError, InputError, LimitError, ProviderError, ServerError

T = TypeVar("T")

MAX_CHOICES = 20  # servers report no more first tokens than this
LONGEST_PAUSE = 60.0


class Chat:
    """A chat model: an Ollama model's name, or any LangChain chat model.

    `timeout` is the seconds that one call may take in all, and `attempts` the calls that one question may take.
    The rest is for Ollama. `base_url` defaults to OLLAMA_HOST, then to this machine. `max_tokens` bounds a reply with
    its thinking, and by default follows from the question. `think` defaults to whether the model can. `options` are
    Ollama's, such as `top_p` or `num_ctx`.
    """

    def __init__(
        self,
        model: object,
        *,
        base_url: str | None = None,
        timeout: float = 600,
        attempts: int = 3,
        max_tokens: int | None = None,
        temperature: float | None = None,
        think: bool | str | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.timeout = checks.real("timeout", timeout, 0.001, 1e6)
        self.attempts = checks.whole("attempts", attempts, 1, 1000)
        if not isinstance(options, Mapping | None):
            raise InputError(f"options must be a mapping, such as {{'top_p': 0.9}}, not {options!r}")
        chosen = dict(options or {})
        if max_tokens is not None:
            chosen["num_predict"] = checks.whole("max_tokens", max_tokens)
        if temperature is not None:
            chosen["temperature"] = checks.real("temperature", temperature, 0, 100)
        self._backend: Backend
        if isinstance(model, str):
            self._backend = Ollama(model, base_url, self.timeout, think, chosen)
        else:
            self._backend = backend_for(model, base_url, self.timeout, think, chosen)

    @property
    def name(self) -> str:
        return self._backend.name

    def describe(self) -> dict[str, Any]:
        """The settings that can change an answer, as JSON-able data with no address and no secret."""
        return {"model": self.name, **self._backend.settings}

    def __repr__(self) -> str:
        return f"Chat({self.name!r})"

    def ask(
        self,
        prompt: str,
        rng: np.random.Generator,
        read: Callable[[str], T],
        *,
        schema: dict[str, Any] | None = None,
        tokens: int = 512,
        greedy: bool = False,
        calls: list[Call] | None = None,
    ) -> T:
        """Return `read` of a complete answer, without its thinking. `read` raises `Fault` to turn an answer down.

        `schema` is a JSON schema that binds the answer, and `tokens` what the answer may need. A `greedy` answer is
        the likeliest one, so a bad one is not asked for again. Every attempt is appended to `calls`.
        """
        request = Request(prompt, int(rng.integers(1, 2**31 - 1001)), tokens, schema, greedy)
        return self._attempt(request, lambda call: read(_answer(call)), [] if calls is None else calls)

    def probabilities(self, prompt: str, words: Sequence[str]) -> list[float] | None:
        """The chance that the reply starts with each of `words`, given that it starts with one of them.

        A word that is not among the likeliest first tokens counts as the least likely of those. None if no word is.
        """

        def read(call: Call) -> list[float] | None:
            if not call.probabilities:
                raise Fault("no_probabilities", "the reply came with no token probabilities")
            found: dict[str, float] = {}
            for token, chance in call.probabilities.items():
                word = token.strip(" \n(*").lower()
                found[word] = found.get(word, 0.0) + chance
            if not any(word.lower() in found for word in words):
                return None
            least = min(call.probabilities.values())
            chances = [max(found.get(word.lower(), least), 1e-30) for word in words]
            return [chance / sum(chances) for chance in chances]

        return self._attempt(Request(prompt, 1, 1, first_token=True), read, [])

    def _attempt(self, request: Request, read: Callable[[Call], T], calls: list[Call]) -> T:
        # Journalled attempts go first, so that a resumed question does not redo the timeouts that came before them.
        waiting = [replace(request, seed=request.seed + offset) for offset in range(self.attempts)]
        waiting.sort(key=lambda request: self._recall(request) is None)
        made = 0
        while True:
            call = self._recall(waiting[0]) or self._call(waiting[0])
            calls.append(call)
            made += 1
            if call.cause is None:
                try:
                    return read(call)
                except Fault as fault:
                    call.cause, call.error = fault.cause, str(fault)
            passing = call.cause in PASSING_FAULTS
            if made == self.attempts or call.cause in FINAL_FAULTS or (request.greedy and not passing):
                raise self._failure(call, made, calls)
            if passing:  # the seed is kept, so that a server's hiccup does not change the result
                time.sleep(min(2.0 ** (made - 1), LONGEST_PAUSE, self.timeout / 4))
            else:
                del waiting[0]

    def _call(self, request: Request) -> Call:
        """One call, on a thread that is left behind at the deadline: clients only time each chunk, if that."""
        progress, abandoned, faults = Call(request.prompt, request.seed), threading.Event(), []

        def send() -> None:
            try:
                self._backend.send(request, progress, abandoned)
            except Exception as error:
                faults.append(Fault.of(error))

        self._backend.prepare()
        worker, started = threading.Thread(target=send, daemon=True), time.monotonic()
        worker.start()
        try:
            worker.join(self.timeout)
            if worker.is_alive():
                faults.insert(0, Fault("timeout", f"no complete reply came within {self.timeout:g} s"))
            call = copy.copy(progress)
        finally:
            abandoned.set()
        call.seconds = time.monotonic() - started
        call.thinking = call.thinking or split_thinking(call.reply)[0]
        if faults:
            call.cause, call.error = faults[0].cause, self._redact(str(faults[0]))
        elif (store := journal.current.get()) is not None:
            store.put(self._key(request), asdict(call))
        return call

    def _recall(self, request: Request) -> Call | None:
        store = journal.current.get()
        stored = None if store is None else store.get(self._key(request))
        return None if stored is None else Call(**stored)

    def _key(self, request: Request) -> str:
        return hashlib.sha256(json.dumps([self.describe(), vars(request)], sort_keys=True).encode()).hexdigest()

    def _redact(self, message: str) -> str:
        for secret in sorted(filter(None, self._backend.secrets), key=len, reverse=True):
            message = message.replace(secret, "***")
        return re.sub(r"://[^/\s]*@", "://", message)[:500]

    def _failure(self, last: Call, made: int, calls: list[Call]) -> GridAbsError:
        cause = str(last.cause)
        kind = ServerError if cause in SERVER_FAULTS else LimitError if cause == "too_long" else ProviderError
        tries = f" after {made} attempts" if made > 1 else ""
        advice = ADVICE[cause].replace("MODEL", self.name)
        record = {**self.describe(), "cause": cause, "calls": [asdict(call) for call in calls]}
        return kind(f"{self.name}{self._backend.place} failed{tries}: {last.error}; {advice}", record)


def _answer(call: Call) -> str:
    if call.finish == "length":
        raise Fault("cut_off", f"the reply was cut off after {call.reply_tokens or 'its budget of'} tokens")
    if call.finish != "stop":
        raise Fault("unfinished", f"the reply ended unfinished ({call.finish or 'no reason given'})")
    if not (answer := split_thinking(call.reply)[1]):
        raise Fault("empty", "the reply holds only thinking" if call.thinking else "the reply is empty")
    return answer

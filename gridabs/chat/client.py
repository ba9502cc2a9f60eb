"""Asking a model until its answer is usable, within a deadline and a number of attempts."""

import copy
import hashlib
import json
import re
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import TypeVar

import numpy as np

from gridabs._util import checks
from gridabs._util.json_data import Json
from gridabs._util.secrets import redact
from gridabs._util.text import printable
from gridabs._util.threads import checked_concurrency
from gridabs.chat import journal
from gridabs.chat.backends.base import THINKING_LEVELS, Connection
from gridabs.chat.backends.names import backend_for
from gridabs.chat.calls import Call, Request
from gridabs.chat.faults import FINAL_FAULTS, SERVER_FAULTS, TRANSIENT_FAULTS, Fault
from gridabs.chat.schemas import Schema, split_thinking
from gridabs.chat.traffic import traffic_at
from gridabs.errors import Cause, GridAbsError, InputError, LimitError, ProviderError, ServerError

T = TypeVar("T")

MAX_CHOICES = 20  # servers report no more first tokens than this
LONGEST_PAUSE = 60.0


class Chat:
    """A chat model, with the deadline and the attempts that each question gets.

    Args:
        model: A name, such as `openai:qwen3-32b`, which without a prefix is Ollama's; or any LangChain chat model.
        base_url: The server. For Ollama it defaults to OLLAMA_HOST, then to this machine; otherwise to the vendor's.
        api_key_env: The environment variable that holds the key. The vendor's own is read only for its own address.
        timeout: The seconds that one call may take in all.
        attempts: The calls that one question may take.
        concurrency: The calls that `evaluate` and studies make at once; by default 4 to a vendor, and otherwise 1.
        max_tokens: The budget of a reply with its thinking. By default it follows from the question.
        temperature: By default the model's own; for Ollama, otherwise 0.8.
        think: True, False, or a level such as "low" or "max". By default a model thinks if it can.
        options: The back end's own, such as `top_p` or `num_ctx`.
    """

    def __init__(
        self,
        model: object,
        *,
        base_url: str | None = None,
        api_key_env: str | None = None,
        timeout: float = 600,
        attempts: int = 3,
        concurrency: int | None = None,
        max_tokens: int | None = None,
        temperature: float | None = None,
        think: bool | str | None = None,
        options: Mapping[str, object] | None = None,
    ) -> None:
        self.timeout = checks.real("timeout", timeout, 0.001, 1e6)
        self.attempts = checks.whole("attempts", attempts, 1, 1000)
        if not isinstance(options, Mapping | None):
            raise InputError(f"options must be a mapping, such as {{'top_p': 0.9}}, not {options!r}")
        if api_key_env is not None and not re.fullmatch(r"[A-Z_][A-Z\d_]{0,63}|[a-z_]{1,30}", str(api_key_env)):
            # It is not repeated, as it may be the key itself.
            raise InputError("api_key_env must be the name of an environment variable, such as MY_KEY, and not a key")
        connection = Connection(
            model="",
            base_url=base_url,
            api_key_env=api_key_env,
            timeout=self.timeout,
            max_tokens=None if max_tokens is None else checks.whole("max_tokens", max_tokens),
            temperature=None if temperature is None else checks.real("temperature", temperature, 0, 100),
            think=think if isinstance(think, bool | None) else checks.one_of("think", think, THINKING_LEVELS),
            options=dict(options or {}),
        )
        self._backend = backend_for(model, connection)
        self.concurrency = checked_concurrency(concurrency) or self._backend.concurrency

    @property
    def name(self) -> str:
        """The model's name."""
        return self._backend.name

    @property
    def settings(self) -> dict[str, Json]:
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
        schema: Schema | None = None,
        tokens: int = 512,
        greedy: bool = False,
        calls: list[Call] | None = None,
    ) -> T:
        """Ask until an answer is usable, or the attempts are used up.

        Args:
            prompt: The question.
            rng: The source of the seed.
            read: Takes a complete answer, without its thinking. It raises `Fault` to turn one down.
            schema: A JSON schema that binds the answer.
            tokens: What the answer may need.
            greedy: Whether the likeliest answer is wanted. A bad one is then not asked for again.
            calls: A list to which every attempt is appended.

        Returns:
            What `read` made of the answer.
        """
        request = Request(prompt, int(rng.integers(1, 2**31 - 1001)), tokens, schema, greedy)
        return self._attempt(request, lambda call: read(_answer(call)), [] if calls is None else calls)

    def probabilities(self, prompt: str, words: Sequence[str]) -> list[float] | None:
        """The chance that the reply starts with each of some words, given that it starts with one of them.

        Args:
            prompt: The question.
            words: The possible answers. One that is not among the likeliest first tokens counts as the least of those.

        Returns:
            One chance a word; None if no word is among those tokens.
        """

        def read(call: Call) -> list[float] | None:
            if call.thinking.strip() or call.reply.strip().startswith(("<think", "<|channel|>")):
                raise Fault(Cause.NO_PROBABILITIES, "the model thinks first, although it was told not to")
            if not call.probabilities:
                raise Fault(Cause.NO_PROBABILITIES, "the reply came with no token probabilities")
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

    def obstacle(self, prompt: str, *, schema: Schema | None = None, tokens: int = 512, may_ask: bool) -> str | None:
        """Why a question cannot fit, if that is known without putting it.

        Args:
            prompt: As for `ask`.
            schema: As for `ask`.
            tokens: As for `ask`.
            may_ask: Whether the server may be asked for the model's window. If it cannot say, that raises an error.

        Returns:
            The reason, or None.
        """
        try:
            self._backend.check(Request(prompt, 1, tokens, schema), may_ask)
        except Exception as error:
            fault = Fault.of(error)
            if fault.cause is not Cause.TOO_LONG:
                raise self._failure(fault.cause, 1, [], self._redact(str(fault))) from None
            return str(fault)
        return None

    def _attempt(self, request: Request, read: Callable[[Call], T], calls: list[Call]) -> T:
        # Journalled attempts go first, so that a resumed question does not redo the timeouts that came before them.
        waiting = [replace(request, seed=request.seed + offset) for offset in range(self.attempts)]
        waiting.sort(key=lambda request: self._recall(request) is None)
        made = 0
        while True:
            pause = min(2.0**made, LONGEST_PAUSE, self.timeout / 4)
            call = self._recall(waiting[0]) or self._call_in_turn(waiting[0], pause)
            calls.append(call)
            made += 1
            if call.cause is None:
                try:
                    return read(call)
                except Fault as fault:
                    call.cause = fault.cause
                    call.error = str(fault)
            transient = call.cause in TRANSIENT_FAULTS
            if made == self.attempts or call.cause in FINAL_FAULTS or (request.greedy and not transient):
                raise self._failure(call.cause, made, calls, call.error)
            # After a server's hiccup the seed is kept, so that it does not change the result.
            if not transient:
                del waiting[0]
            elif call.cause is not Cause.BUSY:  # which has paused all calls already
                time.sleep(pause)

    def _call_in_turn(self, request: Request, pause: float) -> Call:
        """One attempt. Finding the server busy with our own other calls is none, or concurrency would cost samples."""
        traffic = traffic_at(self._backend.server or self.name)
        while True:
            with traffic.turn() as turn:
                call, asked_for = self._call(request)
                if call.cause is not Cause.BUSY:
                    traffic.served()
                    return call
                traffic.busy(pause if asked_for is None else min(asked_for, self.timeout))
            if not turn.had_company:
                return call

    def _call(self, request: Request) -> tuple[Call, float | None]:
        """One call, and any pause that the server asks for.

        It runs on a thread that is left behind at the deadline: clients only time each chunk, if that.
        """
        progress = Call(request.prompt, request.seed)
        abandoned = threading.Event()
        faults: list[Fault] = []

        def send() -> None:
            try:
                self._backend.send(request, progress, abandoned)
            except Exception as error:
                faults.append(Fault.of(error))

        self._backend.prepare()
        worker = threading.Thread(target=send, daemon=True)
        started = time.monotonic()
        worker.start()
        try:
            worker.join(self.timeout)
            if worker.is_alive():
                faults.insert(0, Fault(Cause.TIMEOUT, f"no complete reply came within {self.timeout:g} s"))
            call = copy.copy(progress)
        finally:
            abandoned.set()
        call.seconds = time.monotonic() - started
        call.thinking = call.thinking or split_thinking(call.reply)[0]
        if faults:
            call.cause = faults[0].cause
            call.error = self._redact(str(faults[0]))
        elif (store := journal.current.get()) is not None:
            store.put(self._key(request), call.to_record())
        return call, faults[0].wait if faults else None

    def _recall(self, request: Request) -> Call | None:
        store = journal.current.get()
        stored = None if store is None else store.get(self._key(request))
        return None if stored is None else Call(**stored)

    def _key(self, request: Request) -> str:
        return hashlib.sha256(json.dumps([self.settings, asdict(request)], sort_keys=True).encode()).hexdigest()

    def _redact(self, message: str) -> str:
        for secret in sorted(filter(None, self._backend.secrets()), key=len, reverse=True):
            message = message.replace(secret, "***")
        return printable(redact(message))[:500]

    def _failure(self, cause: Cause, made: int, calls: list[Call], problem: str | None) -> GridAbsError:
        kind: type[GridAbsError] = ProviderError
        if cause in SERVER_FAULTS:
            kind = ServerError
        elif cause is Cause.TOO_LONG:
            kind = LimitError
        server = self._backend.server
        who = f"{self.name} at {server}" if server else self.name
        tries = f" after {made} attempts" if made > 1 else ""
        advice = self._backend.advice(cause)
        record = {**self.settings, "cause": cause.value, "calls": [call.to_record() for call in calls]}
        return kind(f"{who} failed{tries}: {problem}; {advice}", record, cause=cause, server=server)


def _answer(call: Call) -> str:
    """The reply without its thinking, if the model finished it."""
    if call.finish == "length":
        raise Fault(Cause.CUT_OFF, f"the reply was cut off after {call.reply_tokens or 'its budget of'} tokens")
    if call.finish != "stop":
        raise Fault(Cause.UNFINISHED, f"the reply ended unfinished ({call.finish or 'no reason given'})")
    if not (answer := split_thinking(call.reply)[1]):
        raise Fault(Cause.EMPTY, "the reply holds only thinking" if call.thinking else "the reply is empty")
    return answer

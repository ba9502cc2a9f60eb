"""A stand-in for a chat server on loopback, which answers or fails as a test tells it to."""

import contextlib
import json
import math
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.llm.apis import SHAPES

MODEL = "stand-in:1b"
DIGEST = "0123abcd" * 8


class Reply:
    """A reply in the API that was asked. With `finish=None`, Ollama's stream just ends."""

    def __init__(self, text="", *, finish="stop", thinking="", chances=None, prompt_tokens=50):
        self.text, self.finish, self.thinking = text, finish, thinking
        self.prompt_tokens = prompt_tokens
        self.top = [{"token": token, "logprob": math.log(chance)} for token, chance in (chances or {}).items()]

    def send(self, http):
        if http.shape is not None:
            http.json(http.shape(self, http.body))
            return
        http.begin()
        if self.thinking:
            http.chunk("", thinking=self.thinking)
        http.chunk(self.text[:5], **({"logprobs": [{**self.top[0], "top_logprobs": self.top}]} if self.top else {}))
        http.chunk(self.text[5:])
        if self.finish:
            http.chunk("", done=True, done_reason=self.finish, prompt_eval_count=self.prompt_tokens, eval_count=7)
        http.end()


class Status:
    def __init__(self, code, message="failed", retry_after=None):
        self.code, self.message = code, message
        self.headers = {} if retry_after is None else {"Retry-After": retry_after}

    def send(self, http):
        error = self.message if http.shape is None else {"code": self.code, "message": self.message}
        http.json({"error": error}, self.code, self.headers)


class Stuck:
    """Ends unannounced after 31 equal tokens, as Ollama does."""

    def send(self, http):
        http.begin()
        for _ in range(31):
            http.chunk("1")
        http.end()


class Hang:
    """Accepts the request and never answers."""

    def send(self, http):
        http.server.closing.wait()


class Trickle:
    """Sends tokens until the client hangs up, which sets `dropped`."""

    def __init__(self):
        self.dropped = threading.Event()

    def send(self, http):
        http.begin()
        try:
            while not http.server.closing.wait(0.02):
                http.chunk("1, ")
        except OSError:
            self.dropped.set()


class Killed:
    """Dies after sending `text`: the whole server, or only its runner."""

    def __init__(self, text, *, runner=False):
        self.text, self.runner = text, runner

    def send(self, http):
        http.begin()
        http.chunk(self.text)
        if self.runner:
            http.line({"error": "model runner has unexpectedly stopped"})
            http.end()


@contextlib.contextmanager
def closed_port():
    """The URL of a port of our own on which nothing listens."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{closed.getsockname()[1]}"


class StandIn:
    """A context manager with the server's `url`, and the bodies of its chat requests in `chats`.

    The `replies` are given in turn, the last for ever. Each is a text, one of the classes above, or a function from
    the request's body to either. Every model exists unless `models` names those that do.
    """

    def __init__(self, *replies, models=None, window=32768, thinks=False, parameters="", only_chat=False):
        self.only_chat = only_chat
        self.replies, self.models, self.chats, self.headers = list(replies), models, [], []
        self.shown = {
            "model_info": {"llama.context_length": window},
            "capabilities": ["completion", *["thinking"] * thinks],
            "parameters": parameters,
        }
        self._lock = threading.Lock()

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.standin, self._server.closing = self, threading.Event()
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.closing.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def prompts(self):
        return [chat["messages"][-1]["content"] for chat in self.chats]

    def reply_to(self, body):
        with self._lock:
            self.chats.append(body)
            reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        reply = reply(body) if callable(reply) else reply
        return Reply(reply) if isinstance(reply, str) else reply


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        standin = self.server.standin
        names = standin.models or [MODEL]
        if self.path == "/v1/models":
            window = standin.shown["model_info"]["llama.context_length"]
            self.json({"data": [{"id": name, "max_model_len": window} for name in names]})
        elif standin.only_chat or self.path != "/api/tags":
            self.json({"error": "no such page"}, 404)
        else:
            self.json({"models": [{"model": name, "digest": DIGEST} for name in names]})

    def do_POST(self):
        standin = self.server.standin
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        standin.headers.append(self.headers)
        self.close_connection = True
        self.body = body
        self.shape = next((shape for end, shape in SHAPES.items() if self.path.split("?")[0].endswith(end)), None)
        with contextlib.suppress(ConnectionError):
            if self.shape is None and not self.path.startswith("/api/"):
                self.json({"error": "404 page not found"}, 404)
            elif standin.models is not None and body["model"] not in standin.models:
                self.json({"error": f"model '{body['model']}' not found"}, 404)
            elif self.path == "/api/show":
                self.json(*(({"error": "no such page"}, 404) if standin.only_chat else (standin.shown,)))
            elif body.get("think") and "thinking" not in standin.shown["capabilities"]:
                self.json({"error": f"{body['model']} does not support thinking"}, 400)
            else:
                standin.reply_to(body).send(self)

    def json(self, data, status=200, headers=None):
        self.begin(status, headers)
        self.line(data)
        self.end()

    def begin(self, status=200, headers=None):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.send_header("Transfer-Encoding", "chunked")
        self.send_header("Connection", "close")
        self.end_headers()

    def chunk(self, content, thinking=None, **fields):
        message = {"role": "assistant", "content": content, "thinking": thinking}
        self.line({"model": MODEL, "message": message, "done": False, **fields})

    def line(self, data):
        text = json.dumps(data).encode() + b"\n"
        self.wfile.write(b"%x\r\n%s\r\n" % (len(text), text))

    def end(self):
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *arguments):
        pass

"""Running `gridabs` in a process of its own, forked from one that has already imported the slow libraries."""

import multiprocessing
import os
import signal
import sys
import tempfile
from pathlib import Path
from subprocess import CompletedProcess, TimeoutExpired

from gridabs import cli

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        __name__,
        "gridabs.study",
        "langchain_ollama",
        "httpx",
        "scipy.special",
        "scipy.sparse.linalg",
        "matplotlib.figure",
    ]
)


class Command:
    """`gridabs` with `arguments`, running in `folder`. Leaving the block kills it. `prepare` runs in it first."""

    def __init__(self, arguments, folder, prepare=None):
        self.arguments = ["gridabs", *map(str, arguments)]
        self._outputs = tempfile.TemporaryDirectory()
        details = (self.arguments, folder, dict(os.environ), self._outputs.name, prepare)
        self.process = _FORKS.Process(target=_main, args=details)

    def __enter__(self):
        self.process.start()
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.join()
        self._outputs.cleanup()

    def finish(self, timeout):
        self.process.join(timeout)
        if self.process.is_alive():
            raise TimeoutExpired(self.arguments, timeout)
        stdout, stderr = (Path(self._outputs.name, name).read_text("utf-8") for name in ("stdout", "stderr"))
        return CompletedProcess(self.arguments, self.process.exitcode, stdout, stderr)


def _main(arguments, folder, environment, outputs, prepare):
    for descriptor, name in ((1, "stdout"), (2, "stderr")):
        os.dup2(os.open(Path(outputs, name), os.O_WRONLY | os.O_CREAT), descriptor)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.argv = arguments
    if prepare is not None:
        prepare()
    cli.main()

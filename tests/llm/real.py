"""The real Ollama server that `.ci/ollama` starts. Import the fixture where it is needed."""

import os
from typing import NamedTuple

import pytest


class RealModel(NamedTuple):
    url: str
    name: str


@pytest.fixture(scope="session")
def real_model():
    url, name = os.environ.get("GRIDABS_TEST_OLLAMA_URL"), os.environ.get("GRIDABS_TEST_OLLAMA_MODEL")
    if not (url and name):
        pytest.skip("no Ollama server was started for the tests; `source .ci/ollama` starts one")
    return RealModel(url, name)

import pytest


@pytest.fixture
def pauses(monkeypatch):
    """The waits between attempts, which are noted and not taken."""
    taken = []
    monkeypatch.setattr("time.sleep", taken.append)
    monkeypatch.setattr("gridabs.chat.traffic._traffic", {})
    return taken

import pytest

from tests.engine.world import World


@pytest.fixture
def world(database, monkeypatch):
    """The engine on a real database, by a clock that the test moves. The invariants must hold at the end."""
    world = World()
    monkeypatch.setattr("fcc_workers.db.now", lambda tx: world.now)
    yield world
    assert world.spoilt or world.broken() == {}

import pytest

from tests.prober.lab import Lab


@pytest.fixture
def lab(database):
    return Lab()

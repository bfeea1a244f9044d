import pytest

from tests.semantics.budget import ENGINES
from tests.semantics.cases import task
from tests.semantics.judge import Judge


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture
def start(engine):
    """Starts a tiny task on each executor. The reference walks it too, so the written values judge the reference."""

    def start(*actions, **parts):
        loaded = task(*actions, **parts)
        Judge(loaded, loaded.simulation(1, engine)).walk(5, 0)
        return loaded.simulation(0, engine)

    return start

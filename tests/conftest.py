import itertools

import esper
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

_worlds = itertools.count()


@pytest.fixture(autouse=True)
def fresh_world():
    """Every test gets an esper world of its own."""
    esper.switch_world(f"test {next(_worlds)}")
    yield
    esper.switch_world("default")
    for name in esper.list_worlds():
        if name != "default":
            esper.delete_world(name)

import pytest

from tests.support.daemon import Rig
from tests.support.plant import CONFIG, Plant


@pytest.fixture
def plant():
    return Plant()


@pytest.fixture
def rig(tmp_path):
    """With a daemon that is yet to be started."""
    with Rig(tmp_path, CONFIG) as rig:
        yield rig

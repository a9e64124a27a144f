import pytest

from tests.support.rig import Rig, pump_rows


@pytest.fixture
def rig(tmp_path):
    """Commissioned on ten healthy minutes."""
    rig = Rig(folder=tmp_path)
    rig.feed(pump_rows(600))
    assert rig.pipeline.status.state == "learning"
    rig.learn()
    rig.feed(pump_rows(30, seed=1))
    return rig

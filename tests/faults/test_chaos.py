import pytest

from .chaos import run_chaos


@pytest.mark.kafka
@pytest.mark.timeout(600)
def test_every_fault_once(tmp_path):
    done, traffic = run_chaos(tmp_path, seed=0)
    assert done.total() == 19
    assert traffic.labels > 500 and traffic.monitor.estimate().ghosts > 0

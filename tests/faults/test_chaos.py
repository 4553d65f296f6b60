import pytest

from .chaos import Chaos, run_chaos


@pytest.mark.waits
def test_some_faults_of_the_workers(deployment):
    faults = [
        "wipe a disk",
        "crash graph before the disk",
        "crash evaluator inside the transaction",
        "skip a pack",
    ]
    chaos = Chaos({}, deployment, seed=0)
    assert sorted(chaos.run(None, faults)) == sorted(faults)
    assert chaos.traffic.labels > 0 and chaos.traffic.monitor.estimate().ghosts > 0


@pytest.mark.kafka
@pytest.mark.long
@pytest.mark.waits
@pytest.mark.timeout(1800)
def test_every_fault_once_on_three_brokers(tmp_path):
    done, traffic = run_chaos(tmp_path, seed=0, brokers=3)
    assert done.total() == len(done) == 23
    assert traffic.labels > 500 and traffic.monitor.estimate().ghosts > 0

import os
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

from streams.broker import Broker

from .kafka import Deployment

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

for variable in [name for name in os.environ if name.startswith("KGACC_")]:
    if variable not in ("KGACC_TEST_DATA", "KGACC_MAVEN_MIRROR"):
        del os.environ[variable]

# The tests' brokers end before the optimising compiler has paid for itself.
os.environ["JAVA_TOOL_OPTIONS"] = (
    f"{os.environ.get('JAVA_TOOL_OPTIONS', '')} -XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
)


def pytest_collection_modifyitems(items):
    for item in items:
        if "broker" in item.fixturenames:
            item.add_marker("kafka")


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("broker")) as node:
        yield node


@pytest.fixture
def deployment(broker, tmp_path):
    with closing(Deployment(broker.address, tmp_path)) as fresh:
        yield fresh


@pytest.fixture(params=["embedded", pytest.param("broker", marks=pytest.mark.kafka)])
def target(request, tmp_path):
    """The options of a command that works on an empty graph."""
    if request.param == "embedded":
        return ["--state", tmp_path / "state"]
    deployment = request.getfixturevalue("deployment")
    deployment.start()
    return deployment.flags

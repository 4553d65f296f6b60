import gc
import os
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import HealthCheck, settings

from .company import Company, company_broker
from .kafka import Deployment
from .seeded import fix_the_seed

SHARED = pytest.StashKey()

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

for variable in [name for name in os.environ if name.startswith("KGACC_")]:
    if variable not in ("KGACC_TEST_DATA", "KGACC_TEST_FUZZ", "KGACC_MAVEN_MIRROR"):
        del os.environ[variable]

fix_the_seed()
# As the command does: the collector would rescan every graph that a test builds.
gc.set_threshold(200_000, 50, 50)
# Its idle threads spin in every process that imports numpy.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
# The tests' brokers end before the optimising compiler has paid for itself.
os.environ["JAVA_TOOL_OPTIONS"] = (
    f"{os.environ.get('JAVA_TOOL_OPTIONS', '')} -XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "company" in item.fixturenames:
            item.add_marker("kafka")
        if "long_on_kafka" in item.keywords and item.get_closest_marker("kafka"):
            item.add_marker("long")
    # Those that mostly wait start first, so that the others run beside them.
    items.sort(key=lambda item: "waits" not in item.keywords)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    """One broker serves every pytest-xdist process."""
    config = node.config
    if "not kafka" not in config.option.markexpr:
        if SHARED not in config.stash:
            config.add_cleanup((stack := ExitStack()).close)
            folder = Path(stack.enter_context(TemporaryDirectory()))
            config.stash[SHARED] = tuple(stack.enter_context(company_broker(folder)))
        node.workerinput["broker"] = config.stash[SHARED]


@pytest.fixture(scope="session")
def company(request, tmp_path_factory):
    if shared := getattr(request.config, "workerinput", {}).get("broker"):
        yield Company(*shared)
    else:
        with company_broker(tmp_path_factory.mktemp("broker")) as own:
            yield own


@pytest.fixture(scope="session")
def broker(company):
    """Its address."""
    return company.address()


@pytest.fixture
def deployment(broker, tmp_path):
    with closing(Deployment(broker, tmp_path)) as fresh:
        yield fresh


@pytest.fixture(params=["embedded", pytest.param("broker", marks=pytest.mark.kafka)])
def target(request, tmp_path):
    """The options of a command that works on an empty graph."""
    if request.param == "embedded":
        return ["--state", tmp_path / "state"]
    deployment = request.getfixturevalue("deployment")
    deployment.start()
    return deployment.flags

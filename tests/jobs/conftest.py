import os
import time

import pytest


@pytest.fixture
def slurm():
    # Never a cluster that merely happens to be there: these tests cancel jobs and close partitions.
    if not os.environ.get("KAE_TEST_SLURM"):
        pytest.skip("needs a Slurm of its own: run `.ci/slurm pytest -k slurm`")


@pytest.fixture(params=["local", "slurm"])
def cmd(request):
    if request.param == "slurm":
        request.getfixturevalue("slurm")
    return request.param


@pytest.fixture(scope="session")
def wait_until():
    def wait(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, "waited in vain"
            time.sleep(0.01)

    return wait

import os

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    # Test workers already fill the cores.
    threadpool_limits(1)


@pytest.fixture(autouse=True, scope="session")
def _own_folders(tmp_path_factory):
    """Tests leave the user's feature cache and weights alone."""
    os.environ["PATCHLENS_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["PATCHLENS_WEIGHTS"] = str(tmp_path_factory.mktemp("weights"))

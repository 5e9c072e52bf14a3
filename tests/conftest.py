import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora and third-party files that ASR_TEST_DATA names."""
    if not os.environ.get("ASR_TEST_DATA"):
        pytest.skip("ASR_TEST_DATA is not set")
    return Path(os.environ["ASR_TEST_DATA"])

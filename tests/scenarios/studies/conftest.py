import pytest

import scenarios

SMALL = """
extends = "baseline"
[h]
midfield_stands = 20
outer_stands = 0
[traffic]
movements_per_day = 80
"""


@pytest.fixture(scope="session")
def small_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("scenario") / "small.toml"
    path.write_text(SMALL)
    return path


@pytest.fixture(scope="session")
def small(small_file):
    return scenarios.load(small_file)

import pytest

from tests.scans import Site


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "site")

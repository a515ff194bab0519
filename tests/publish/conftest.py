import pytest

from tests.publish import people


@pytest.fixture
def remote(tmp_path):
    return people.init(tmp_path / "remote.git", "--bare")


@pytest.fixture
def ann(tmp_path, remote):
    return people.Person(tmp_path / "ann", remote)

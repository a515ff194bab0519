import pytest

from devloop.evaluation.examiner import Examiner
from devloop_plugins.stacks.python import PythonStack


@pytest.fixture(scope="session")
def python_stack():
    """One for all, because it remembers what it has resolved."""
    return PythonStack()


@pytest.fixture
def examiner(python_stack, cache_dir):
    return Examiner({"python": python_stack}, cache_dir)

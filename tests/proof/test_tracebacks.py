"""A failure is of the same kind in both forms of traceback that pytest is asked for."""

import os
import subprocess
import sys

import pytest

from tests.proof.test_reports import read

CODE = "import enum\n\ndef broken():\n    return nope\n\ndef none():\n    pass\n\ndef one():\n    return 1\n"
CODE += "\ndef checked():\n    assert not one()\n\nclass Colour(enum.Enum):\n    RED = 1\n"
CODE += "\nclass Lazy:\n    def __getattr__(self, name):\n        raise AttributeError(name)\n"
KINDS = {
    "assert lib.one() == 2": "assertion",
    "assert lib.one() == 2, 'in other words'": "assertion",
    "pytest.raises(KeyError, lib.one)": "assertion",
    "unittest.TestCase().assertEqual(lib.one(), 2)": "assertion",
    "mock.Mock().assert_called_once()": "assertion",
    "lib.broken()": "error",
    "lib.checked()": "error",
    "request.addfinalizer(lambda: pytest.fail('leak'))": "error",
    "lib.Colour.BLUE": "missing_name",
    "lib.Lazy().absent": "missing_name",
    "lib.none().x": "error",
    "assert json.loads('<')  # AssertionError": "error",
    "try: assert 0\n    finally: 1 / 0": "error",
    "lib.absent()": "missing_name",
    "from lib import absent": "missing_name",
    "import absent": "missing_name",
    "lib.one(strict=True)": "missing_name",
    "assert hasattr(lib, 'absent')": "missing_name",
    "mock.patch('lib.absent').start()": "missing_name",
    "try: 1 / 0\n    finally: lib.absent()": "missing_name",
}


@pytest.mark.extended
@pytest.mark.parametrize("form", ["auto", "native"])
def test_each_kind_of_failure_is_told(tmp_path, form):
    tests = "".join(f"def test_{number}(request):\n    {body}\n" for number, body in enumerate(KINDS))
    (tmp_path / "lib.py").write_text(CODE)
    (tmp_path / "test_a.py").write_text(f"import json, unittest, pytest, lib\nfrom unittest import mock\n{tests}")
    argv = [sys.executable, "-m", "pytest", f"--tb={form}", "--junitxml=report"]
    env = {"PATH": os.environ["PATH"], "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, check=False)

    outcomes = read((tmp_path / "report").read_text(), 1).tests.values()

    assert dict(zip(KINDS, (each.failure for each in outcomes), strict=True)) == KINDS
    assert all("test_a.py" in each.log and "pluggy" not in each.log for each in outcomes)

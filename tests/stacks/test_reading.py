"""What the stack says of suites and designs without running anything."""

import pytest

from devloop.api import Rejected
from tests.stacks.examples import STACK, design, tree, unit


def test_tests_are_listed_as_pytest_names_them():
    source = """
        import pytest, unittest
        @pytest.fixture()
        def test_user(): pass
        def test_ac1_空白(): pass
        def helper(): pass
        class TestGroup:
            def test_ac2(self): pass
        class Old(unittest.TestCase):
            def test_ac3(self): pass
    """
    files = {"sub/test_a.py": source, "helpers.py": "def test_not_collected(): pass", "notes.txt": "("}
    names = ["test_ac1_空白", "TestGroup::test_ac2", "Old::test_ac3"]
    assert STACK.list_tests(tree(files)) == [f"sub/test_a.py::{name}" for name in names]


def test_a_file_saved_on_windows_is_read():
    assert STACK.list_tests({"test_a.py": b"\xef\xbb\xbfdef test_a():\r\n    pass\r\n"}) == ["test_a.py::test_a"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"conftest.py": "\ndef broken(:"}, "conftest.py, line 2"),
        ({"test_a.py": "return 1"}, "outside function"),
        ({"test_a.py": "\0"}, "test_a.py"),
        ({"test_a.py": "def test_a(): pass\ndef test_a(): pass"}, "more than once.*test_a.py::test_a"),
        ({"test_a.py": "class TestA: pass\nclass TestA: pass"}, "more than once.*TestA"),
        ({"test_a.py": "", "sub/test_a.py": ""}, "more than once"),
        ({"test_a.py": "async def test_a(): pass"}, "asyncio.run"),
        ({"test_a[1].py": ""}, "can't load"),
    ],
)
def test_a_suite_that_could_not_run_as_written_is_refused(files, message):
    with pytest.raises(Rejected, match=message):
        STACK.list_tests(tree(files))


@pytest.mark.parametrize(
    "plan",
    [
        design(unit("a-be", "service", routes=True, start="python3 -m a_be --port $PORT")),
        design(unit("a-be", routes=True), framework=" Flask (3.x)", packages=["Flask[async] >=3, <4"]),
        design(unit("a-be", "service"), framework="django", packages=["django"]),
    ],
)
def test_a_design_that_can_be_built_has_no_problems(plan):
    assert STACK.design_problems(plan) == []


@pytest.mark.parametrize(
    ("plan", "problem"),
    [
        (design(unit("a-be", routes=True)), "only if the framework is one of flask"),
        (design(unit("a-be", "service"), framework="fastapi", packages=["fastapi"]), "must list uvicorn"),
        (design(unit("a-be", "service", start="flask run")), "python -m a_be"),
        (design(unit("a-be", "service", start="python -m setup && python -m a_be")), "one `python -m`"),
        (design(unit("a-be", "service", health="health")), "must be a path"),
        (design(unit("a-be", "command", routes=True)), "can't export routes"),
        (design(unit("a-fe", "pages")), "pages belong to the stack node"),
        (design(unit("tiny-db"), packages=["Tiny_DB"]), "shadow"),
        (design(unit("a-fe").but(stack="node"), unit("a-be", needs=["a-fe"])), "only services and pages"),
    ],
)
def test_a_design_that_cannot_be_built_says_why(plan, problem):
    [found] = STACK.design_problems(plan)
    assert problem in found


@pytest.mark.parametrize("package", ["-e .", "./here", "a @ file:///a", "a\n--no-index", "a-1.tar.gz", "", "a=1"])
async def test_a_package_is_a_name_and_a_version_only(package):
    plan = design(unit("a-be"), packages=[package])
    assert "must be a name" in STACK.design_problems(plan)[0]
    with pytest.raises(Rejected, match="must be a name"):
        await STACK.resolve(plan)


@pytest.mark.parametrize(
    ("role", "subject", "expected"),
    [
        ("architect", None, {"mount(app)", "./run"}),
        ("coder", unit("a-be"), set()),
        ("coder", unit("a-be", routes=True), {"mount(app)"}),
        ("coder", unit("a-be", "service"), {"python -m a_be"}),
        ("tester", unit("a-be"), {"import a_be"}),
        ("tester", unit("a-be", "command"), {"cli.run"}),
        ("tester", unit("a-be", "service"), {"api.restart"}),
        ("tester", unit("a-be", routes=True, api=["f()"]), {"api.restart", "import a_be"}),
    ],
)
def test_a_guide_holds_only_what_applies(role, subject, expected):
    topics = {"mount(app)", "./run", "python -m a_be", "import a_be", "cli.run", "api.restart"}
    assert {topic for topic in topics if topic in STACK.guide(role, subject)} == expected

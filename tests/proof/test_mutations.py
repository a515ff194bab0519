from datetime import date

import pytest

from devloop.proof.mutations import MAX_MUTANTS, Edit, mutants, mutated


def spoiled(path, new, old=""):
    sources = {path: (old, new)}
    return [mutated(mutant, sources)[path] for mutant in mutants(sources)]


@pytest.mark.parametrize("value", [True, 0, 1.5, "", b"", [], (1,), {1}, {}, {"a": 1}, Edit("a", 1, 2, "b"), date.min])
def test_the_first_mutant_returns_another_value_of_the_same_type(value):
    module = {}
    exec(spoiled("lib.py", "def same(v):\n    return v  # as it came\n")[0], module)

    assert module["same"](value) != value
    assert type(module["same"](value)) is type(value)


@pytest.mark.parametrize(
    ("path", "line", "mutant"),
    [
        ("a.py", "    if a:", "    if not (a):"),
        ("a.py", "    raise ValueError('no')\r", "    return None\r"),
        ("a.py", "    self.items.append(item)", "    pass"),
        ("a.py", "LIMIT = 10", "LIMIT = 11"),
        ("a.py", "STATUS = 201", "STATUS = 404"),
        ("a.py", "NAME = 'a + b'", "NAME = 'xa + b'"),
        ("a.ts", "  if (!a) throw new Error();", "  if (!a) void new Error();"),
        ("a.js", "const ok = a === b;", "const ok = a !== b;"),
        ("a.go", "\treturn a * b", "\treturn a + b"),
        ("a.go", "\tif done {", "\tif (!(done)) {"),
    ],
)
def test_added_lines_are_spoiled(path, line, mutant):
    assert mutant in spoiled(path, line)


def test_a_result_of_several_lines_is_spoiled_after_the_future_imports():
    module = {}
    exec(
        spoiled(
            "a.py", '"""Doc."""\nfrom __future__ import annotations\ndef f():\n    return {\n        "a": 1,\n\n    }\n'
        )[0],
        module,
    )

    assert (module["f"](), module["__doc__"]) == ({"a": 2}, "Doc.")


def test_old_lines_imports_and_comments_are_left_alone():
    old = "def f():\n    return 1\n"
    added = 'from v2 import a\n# a + 1\ndef g():\n    """Says\n    return 1 + 1\n    """\n'

    assert spoiled("a.py", old + added, old) == []


def test_a_line_is_not_new_for_ending_otherwise():
    assert spoiled("a.py", "def f():\r\n    return 1\r\n", "def f():\n    return 1\n") == []


def test_mutants_are_few_and_compile_however_large_the_change():
    function = "def f{0}(a):\n    if a > {0}:\n        raise ValueError(a)\n    return a, f'{{a}} + {0}'\n"

    texts = spoiled("a.py", "".join(map(function.format, range(200))))

    assert len(texts) == MAX_MUTANTS
    assert all(compile(text, "a.py", "exec") for text in texts)

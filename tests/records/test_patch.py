"""Patches as data."""

import os

import pytest
from pydantic import ValidationError

from devloop.records.change.patch import LINK, Changes, File, LeftOut, Patch

FILE = File(blob="a" * 40)


@pytest.mark.parametrize("name", [b"caf\xe9", b"\xff\xfe/\x80", "在庫".encode(), b"a\nb", b"100%e9", b"\\xe9"])
def test_any_name_survives_being_stored(name):
    patch = Patch(written={os.fsdecode(name): FILE}, removed=[os.fsdecode(b"old/" + name)])

    assert Patch.model_validate_json(patch.to_line()) == patch
    assert Patch.model_validate(patch.model_dump(mode="json")) == patch
    assert [os.fsencode(path) for path in patch.written] == [name]


@pytest.mark.parametrize(
    "path", ["", "/a", "a/", "../a", "a/./b", ".git/config", "a/.GIT", "git~1/x", ".git. /x", "a\0"]
)
def test_a_path_outside_the_tree_or_inside_gits_own_is_refused(path):
    for fields in ({"written": {path: FILE}}, {"removed": [path]}):
        with pytest.raises(ValidationError, match="not a path that git can hold"):
            Patch(**fields)


def test_gits_settings_are_ordinary_files_but_not_links():
    assert len(Patch(written=dict.fromkeys([".github/a.yml", ".gitignore", ".gitmodules"], FILE)).paths) == 3
    with pytest.raises(ValidationError):
        Patch(written={".gitmodules": FILE.but(mode=LINK)})


def test_the_author_hears_of_ignored_files_before_caches():
    caches = [LeftOut(path=f"{number}/__pycache__/", reason="cache") for number in range(40)]
    changes = Changes(patch=Patch(), left_out=[*caches, LeftOut(path="a\n.log", reason="ignored")])

    lines = changes.note.splitlines()

    assert (lines[1], lines[-1]) == (r"- 'a\n.log': a .gitignore file ignores it", "- and 11 more")
    assert changes.but(left_out=[]).note == ""

"""Chooses the lines of existing code that a Coder or a Tester is shown, as they are in its checkout."""

import asyncio
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import islice, takewhile

from devloop.api import Files
from devloop.engine.product.definitions import definitions, size
from devloop.engine.product.diffs import hunks, moved
from devloop.engine.product.product import Product
from devloop.engine.product.reading import excerpts, lines_of, text_of
from devloop.engine.product.survey import matching
from devloop.environments.locks import is_lock
from devloop.proof.mutations import SOURCE
from devloop.proof.narrowing import function_of
from devloop.records.change.plan import Place
from devloop.records.change.tasks import Excerpt
from devloop.records.errors import Rejected

_CHANGELOG = re.compile(r"(change(s|log)|history|news|release[-_]?notes)(\.(md|rst|txt))?", re.IGNORECASE)
_CHANGELOG_LINES = 15
_MOST_EDITED = 12
_IMPORT_LINES = 40
_END_LINES = 12
_TABLE_LINES = 60
_MOST_TESTS = 2
_TEST_CHARACTERS = 1200
_WHOLE_TEST_FILE_CHARACTERS = 4000
_CODE_FOR_CODER_CHARACTERS = 36_000  # what is cut, it reads anyway, and then pays for the rest twice
_CODE_FOR_TESTER_CHARACTERS = 6000  # it tests through the public interface


async def followed(
    product: Product, places: Sequence[Place], planned_at: str, now: str, edited: Collection[str]
) -> list[Place]:
    """Returns the plan's places where later edits have moved them, and those edits themselves."""
    changed = await product.objects.diff(planned_at, now)
    result = [each for each in places if each.path not in changed.paths]
    paths = dict.fromkeys([*(each.path for each in places), *edited])
    for path in [it for it in paths if it in changed.written and it.isprintable() and not is_lock(it)][:_MOST_EDITED]:
        changes = hunks(await product.objects.diff_text(planned_at, now, [path]))
        own = [each for each in places if each.path == path]
        spans = [moved((each.first_line, each.last_line), changes) for each in own if each.last_line]
        spans += [each.new for each in changes]
        result += [each for each in own if not each.last_line]
        result += [Place(path=path, first_line=first, last_line=last) for first, last in spans if 0 < first <= last]
    return result


async def of_test(product: Product, commit: str, test: str) -> list[Place]:
    """Finds a test by its id, with the table of cases that stands above it."""
    name, files = function_of(test).rpartition(" > ")[2], await product.objects.files(commit)
    with suppress(Rejected):  # the id is a model's words
        found = await product.objects.search(commit, re.escape(name))
        for path in islice(filter(product.base.recipe.is_test, dict.fromkeys(each.path for each in found)), 3):
            lines = lines_of(await text_of(files, path))
            if own := next((each for each in definitions(lines) if each.name == name), None):
                above = takewhile(str.strip, reversed(lines[: own.first - 1][-_TABLE_LINES:]))
                return [Place(path=path, first_line=own.first - len([*above]), last_line=own.last)]
    return []


async def for_coder(files: Files, places: Sequence[Place]) -> list[Excerpt]:
    """Quotes the places and the top of the changelog."""
    logs = [Place(path=path, last_line=_CHANGELOG_LINES) for path in files.paths if _CHANGELOG.fullmatch(path)]
    is_placed = any(_CHANGELOG.fullmatch(each.path) for each in places)
    return await excerpts(files, [*places, *([] if is_placed else logs[:1])], _CODE_FOR_CODER_CHARACTERS)


async def for_tester(files: Files, places: Sequence[Place], tests: Collection[str], words: str) -> list[Excerpt]:
    """Quotes a little of the code, and the test files with their imports."""
    code = [each for each in places if each.path not in tests and SOURCE.search(each.path)]
    wanted = []
    for path in tests:
        lines = lines_of(await text_of(files, path))
        wanted += await asyncio.to_thread(_in_test_file, [each for each in places if each.path == path], lines, words)
    shown = [each for each in await excerpts(files, code, _CODE_FOR_TESTER_CHARACTERS) if each.text]
    return [*shown, *await excerpts(files, wanted)]


def _in_test_file(places: Sequence[Place], lines: Sequence[str], words: str) -> list[Place]:
    """Adds the file's imports. Of a long file that is named whole, it takes the nearest tests and the end."""
    path = places[0].path
    first_test = next((each.first for each in definitions(lines[:_IMPORT_LINES])), _IMPORT_LINES // 2)
    imports = Place(path=path, last_line=max(first_test - 1, 1))
    places = [_with_its_test(each, lines) for each in places]
    if Place(path=path) not in places or size(lines, (1, len(lines))) <= _WHOLE_TEST_FILE_CHARACTERS:
        return [imports, *places]
    matches = (each.excerpt({path: lines}) for each in matching({path: lines}, words))
    nearest = islice((each for each in matches if len(each.text) <= _TEST_CHARACTERS), _MOST_TESTS)
    return [
        imports,
        *(each for each in places if each != Place(path=path)),
        *(Place(path=path, first_line=each.first_line, last_line=each.last_line) for each in nearest),
        Place(path=path, first_line=max(len(lines) - _END_LINES, 1)),
    ]


def _with_its_test(place: Place, lines: Sequence[str]) -> Place:
    """Widens a place to the test that holds it, or that follows it as one follows its table of cases."""
    if place.last_line is None:
        return place
    around = (each for each in definitions(lines) if each.last >= place.last_line)
    if (test := min(around, key=lambda each: each.last, default=None)) is None:
        return place
    span = min(place.first_line, test.first), test.last
    return place.but(first_line=span[0], last_line=span[1]) if size(lines, span) <= 2 * _TEST_CHARACTERS else place

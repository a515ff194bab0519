"""Generates the scaffold and the documents of new software, and merges them into a tree that others have edited."""

import posixpath
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from devloop.api import Scaffold
from devloop.documents.product import DOCUMENTS, product_documents
from devloop.engine.product.locks import with_new_locks
from devloop.engine.product.product import Product
from devloop.product.objects import Conflict
from devloop.product.plumbing import EMPTY_TREE
from devloop.proof.baseline import NoBaseline
from devloop.records.change.patch import File, Patch
from devloop.records.change.plan import ChangeUnit
from devloop.records.design.model import Design
from devloop.records.errors import InvalidAnswer
from devloop.records.proof.checks import InstallFailed
from devloop.records.proof.recipe import Recipe
from devloop.records.proof.reports import Baseline
from devloop.records.text import trimmed

_WORKFLOWS = ".github/workflows/"


@dataclass(frozen=True)
class Generated:
    """Holds all that is derived from a design. Paths are from the repository's top."""

    commit: str  # has no parent and no lock files
    change: Patch  # from what was generated last
    recipe: Recipe
    locks: Sequence[str]
    units: Sequence[ChangeUnit]
    workflows: Mapping[str, str]  # those that are left out, since the repository would not take or run them


async def generate(product: Product, design: Design) -> Generated:
    """Commits a design's scaffold and documents. Raises EnvironmentFault if the machine lacks a toolchain."""
    ctx, change, root = product.ctx, product.change, product.change.root
    scaffold = ctx.stack(design).scaffold(design, await ctx.services.environments.machine())
    files = {**scaffold.files, **product_documents(ctx.prd, design, scaffold.needs, ctx.state.waivers)}
    may_run_ci = change.takes_workflows and root == "."
    workflows = {path: text.decode() for path, text in files.items() if path.startswith(_WORKFLOWS) and not may_run_ci}
    patch = await product.objects.add_files({within(root, p): text for p, text in files.items() if p not in workflows})
    commit = await product.draft_commit(None, [patch])
    environments = [each.but(root=within(root, each.root)) for each in scaffold.environments]
    return Generated(
        commit=commit,
        change=await product.objects.diff(change.generated, commit) if change.generated else patch,
        recipe=Recipe(environments=environments, source="rules"),
        locks=[within(root, path) for path in scaffold.locks],
        units=units_of(design, scaffold, root),
        workflows=workflows if root == "." else {},
    )


def units_of(design: Design, scaffold: Scaffold, root: str) -> list[ChangeUnit]:
    """Returns a design's units as those of a change."""
    return [
        ChangeUnit(
            id=unit.id,
            summary=unit.summary,
            paths=[within(root, path) for path in scaffold.paths.get(unit.id, unit.paths)],
            depends_on=unit.depends_on,
            requirements=[f"{unit.id}.{each.id}" for each in unit.acceptance],
        )
        for unit in design.units
    ]


async def try_out(product: Product, generated: Generated) -> None:
    """Installs and tests a scaffold whose packages are new. Raises InvalidAnswer, in words for the Architect."""
    if product.change.base and not any(map(generated.recipe.is_manifest, generated.change.paths)):
        return
    try:
        await baseline_alone(product, generated)
    except (InstallFailed, NoBaseline) as error:
        said = f"{error.cause}\n{error.output}" if isinstance(error, NoBaseline) else str(error)
        fix = "Correct `conventions.packages`: name only packages and versions that exist, and work together."
        raise InvalidAnswer([f"The scaffold can't be installed and tested. {fix}\n{trimmed(said, 3000)}"]) from error


async def baseline_alone(product: Product, generated: Generated) -> Baseline:
    """Returns the baseline of the generated files with nothing else. Raises InstallFailed or NoBaseline."""
    locked = await with_new_locks(product.ctx, generated.commit, generated.recipe, generated.locks)
    return await product.prover.baseline(locked, [generated.recipe], may_omit=False)


async def merged_into(product: Product, head: str, generated: Generated) -> tuple[Patch, list[str]]:
    """Returns the patch that gives `head` the newly generated files, and those that conflict and stay as they are.

    A document or a unit's code that anyone has touched is left alone, however well it would merge.
    """
    objects, old = product.objects, product.change.generated
    touched = set((await objects.diff(old or EMPTY_TREE, head)).paths)
    prose = documents(product.change.root)
    units = [*product.change.units, *generated.units]
    theirs = {p for p in generated.change.paths if p in touched and (p in prose or any(u.owns(p) for u in units))}
    blocked = in_the_way(touched.intersection((await objects.files(head)).paths), generated.change.written)
    patch = generated.change.without(theirs | blocked)
    if touched.isdisjoint(patch.paths):
        return patch, []
    if not old:
        return patch.but(written=patch.without(touched).written | await _joined_rules(product, head, generated)), []
    try:
        return await objects.rebase(patch, old, head), []
    except Conflict as conflict:
        merged = await objects.diff(head, conflict.tree)
        return merged.without({*merged.paths} - {*patch.paths} | {*conflict.paths}), list(conflict.paths)


async def _joined_rules(product: Product, head: str, generated: Generated) -> dict[str, File]:
    """Adds the scaffold's rules for git to a repository's own, or `./run` might get CRLF and `.env` be committed."""
    theirs, ours, joined = await product.objects.files(head), await product.objects.files(generated.commit), {}
    for path in (within(product.change.root, name) for name in (".gitattributes", ".gitignore")):
        old, new = await theirs.read(path) or b"", await ours.read(path) or b""
        if old and (missing := [line for line in new.splitlines() if line not in (b"", *old.splitlines())]):
            joined[path] = b"\n".join([old.removesuffix(b"\n"), *missing, b""])
    return (await product.objects.add_files(joined)).written


def documents(root: str) -> set[str]:
    """Returns the paths of the generated documents."""
    return {within(root, path) for path in DOCUMENTS}


def in_the_way(present: Collection[str], wanted: Collection[str]) -> set[str]:
    """Returns the wanted paths that would replace a folder, lie in a file, or differ from a file only by case."""
    folders = {str(folder) for path in present for folder in PurePosixPath(path).parents}
    folded = {path.casefold() for path in present}
    return {
        path
        for path in wanted
        if path in folders
        or (path not in present and path.casefold() in folded)
        or any(str(folder) in present for folder in PurePosixPath(path).parents)
    }


def within(root: str, path: str) -> str:
    """Returns a path of the software as it is seen from the repository's top."""
    return posixpath.normpath(posixpath.join(root, path))

"""`devloop eval` scores the configured model on a folder of tasks."""

import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path

from rich.console import Console

import devloop
import devloop_plugins
import devloop_prompts
from devloop.cli.evaluate.text import report_text, reviews_text
from devloop.cli.models import choose_models
from devloop.cli.output.progress import console, live_progress
from devloop.cli.output.terminal import printable
from devloop.cli.process import INTERRUPTED, run_until_signal
from devloop.cli.settings import Settings, load_settings
from devloop.cli.wiring import running_engine, services_for
from devloop.engine.engine import Engine
from devloop.engine.services import Services
from devloop.evaluation.evaluation import Evaluation
from devloop.evaluation.results import Builder, Conditions
from devloop.evaluation.reviews import ReviewEvaluation, ReviewReport
from devloop.evaluation.scorer import Scorer
from devloop.evaluation.tasks import load_tasks
from devloop.records.base import digest, tree_digest
from devloop.records.errors import UsageError
from devloop.store.files import read_folder
from devloop.store.redaction import redact_text

INCOMPLETE = 3


def run_evaluation(
    folder: Path, names: list[str], data_dir: Path | None, *, baseline: bool, as_json: bool, fresh: bool
) -> int:
    tasks = load_tasks(folder.expanduser(), names)
    kinds = {task.manifest.kind for task in tasks}
    if "review" in kinds and len(kinds) > 1:
        raise UsageError("Reviews are scored apart from builds. Keep them in a folder of their own, or use --task.")
    if baseline and any(task.base for task in tasks):
        raise UsageError("--baseline builds only new software. Leave it out for changes and reviews.")
    settings = load_settings(data_dir=data_dir)
    services = services_for(settings)
    conditions = conditions_of(settings, services, ["devloop", "baseline"] if baseline else ["devloop"])
    progress = console(stderr=True)

    def show(text: str) -> None:
        progress.print(printable(redact_text(text)).rstrip())

    root = settings.data_dir / "evals"
    evaluation: Evaluation | ReviewEvaluation
    if "review" in kinds:
        evaluation = ReviewEvaluation(root, tasks, conditions, services, running_engine, show)
    else:
        scorer, open_engine = Scorer(services.environments), partial(_watched_engine, progress)
        evaluation = Evaluation(root, tasks, conditions, services, scorer, open_engine, show)
    finished = run_until_signal(evaluation.run(fresh=fresh))
    report = evaluation.report()
    text = reviews_text(report) if isinstance(report, ReviewReport) else report_text(report)
    print(report.model_dump_json(indent=2) if as_json else f"\n{text}")
    if not report.is_complete:
        again = "Run this again without --fresh" if fresh else "Run this again"
        print(f"\nNot all is scored. {again} to go on; nothing that is finished is built twice.", file=sys.stderr)
    return INTERRUPTED if not finished else 0 if report.is_complete else INCOMPLETE


@asynccontextmanager
async def _watched_engine(out: Console, data_dir: Path, services: Services) -> AsyncIterator[Engine]:
    async with running_engine(data_dir, services) as engine:
        with live_progress(engine, out, None):
            yield engine


def conditions_of(settings: Settings, services: Services, builders: list[Builder]) -> Conditions:
    """Returns the conditions under which results count.

    A builder's digest leaves out what is only the other's, so that tuning the roles keeps the baseline's results.
    """
    choices, release = choose_models(settings), version("devloop-bot")
    plugins = [f"{each.kind} {each.name} {each.source}" for each in services.plugins.registrations]
    shared = [release, _code(), settings.budgets.to_line().decode(), settings.sandbox, *sorted(plugins)]
    backends = dict(services.options.role_backends)
    agents = repr({role: (name, settings.agents.get(name)) for role, name in backends.items()})
    # A choice's repr has its address and its options, and not its key.
    own: dict[Builder, list[str]] = {
        "devloop": [
            repr(choices),
            agents,
            repr((settings.review, settings.triage_policy)),
            _prompts(settings, lambda path: not path.startswith("baseline/")),
        ],
        "baseline": [repr(choices["coder"]), _prompts(settings, lambda path: path.startswith("baseline/"))],
    }
    return Conditions(
        version=release,
        models={role: str(choice) for role, choice in choices.items()},
        backends=backends,
        budgets=settings.budgets,
        isolated=settings.sandbox != "none",
        digests={builder: digest(*shared, *own[builder]) for builder in builders},
    )


def _code() -> str:
    """Digests DevLoop's own files, which change between releases while the version's number stays."""
    roots = [Path(package.__path__[0]) for package in (devloop, devloop_plugins)]
    files = ((root, path) for root in roots for path in root.rglob("*") if path.suffix in (".py", ".mjs", ".md"))
    return tree_digest({str(path.relative_to(root.parent)): path.read_bytes() for root, path in files})


def _prompts(settings: Settings, counts: Callable[[str], bool]) -> str:
    in_use = dict(read_folder(Path(devloop_prompts.__file__).parent))
    for path, text in read_folder(settings.prompts_dir).items() if settings.prompts_dir else ():
        in_use[path] = in_use.get(path, b"") + text  # the operator's may include the one that it replaces
    return tree_digest({path: text for path, text in in_use.items() if path.endswith((".md", ".txt")) and counts(path)})

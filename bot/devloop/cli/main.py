"""Defines the `devloop` command.

Each subcommand imports what it needs only when it runs, so that the others start quickly.
"""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(
    help="DevLoop turns a request into a tested change to your code, or into new software that runs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

DataDir = Annotated[Path | None, typer.Option(help="Where projects are kept.")]
Port = Annotated[int | None, typer.Option(help="The port to listen on; 0 takes a free one.")]

WRONG_USAGE = 2


@contextmanager
def _mistakes_in_one_line() -> Iterator[None]:
    from devloop.records.errors import EnvironmentFault, UsageError

    try:
        yield
    except (UsageError, EnvironmentFault) as mistake:
        typer.echo(mistake, err=True)
        raise typer.Exit(WRONG_USAGE) from None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        typer.echo(f"The disk is full: {error}. Make room, then run this again.", err=True)
        raise typer.Exit(WRONG_USAGE) from None


@app.command()
def demo(
    data_dir: Annotated[Path | None, typer.Option(help="By default a new temporary folder.")] = None,
    port: Port = 0,
    exit_: Annotated[bool, typer.Option("--exit", help="Stop at the end, with 0 if all arrived.")] = False,
) -> None:
    """Watch the whole bot work against a local GitHub, with recorded model replies."""
    from devloop.cli.demo import run_demo

    with _mistakes_in_one_line():
        raise typer.Exit(run_demo(data_dir, port, stay=not exit_))


@app.command()
def run(
    text: Annotated[list[str] | None, typer.Argument(help="What to build.")] = None,
    file: Annotated[
        Path | None, typer.Option(help="A UTF-8 file that says what to build; - is standard input.")
    ] = None,
    data_dir: DataDir = None,
    into: Annotated[
        Path | None, typer.Option(help="An empty folder to build in, or a repository to add a branch to.")
    ] = None,
) -> None:
    """Build one project, with no GitHub. Exits with 0 if it shipped and 3 if it is blocked."""
    from devloop.cli.local import run_project

    with _mistakes_in_one_line():
        raise typer.Exit(run_project(" ".join(text or []), file, data_dir, into))


@app.command()
def check(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A git repository. It is only read.")],
    base: Annotated[str | None, typer.Option(metavar="REF", help="Also judge the commits of REF..HEAD.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    timeout: Annotated[int | None, typer.Option(min=1, help="The seconds that each command may take.")] = None,
) -> None:
    """Find a repository's recipe and baseline, with no model. Exits with 3 if it has none, or a change is red."""
    from devloop.cli.check.command import run_check

    with _mistakes_in_one_line():
        raise typer.Exit(run_check(folder, base, timeout, in_json=json))


@app.command()
def say(
    project: Annotated[str, typer.Argument(help="The project's id.")],
    text: Annotated[list[str], typer.Argument(help="Feedback, or a command such as /resume or /help.")],
    data_dir: DataDir = None,
) -> None:
    """Comment on a project. With no server running, the work is done here."""
    from devloop.cli.say import say_to_project

    with _mistakes_in_one_line():
        raise typer.Exit(say_to_project(project, " ".join(text), data_dir))


@app.command()
def status(
    project: Annotated[str | None, typer.Argument(help="A project's id.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    data_dir: DataDir = None,
) -> None:
    """List the projects, or show one."""
    from devloop.cli.status import show_status

    with _mistakes_in_one_line():
        show_status(project, data_dir, as_json=json)


@app.command()
def transcript(
    project: Annotated[str, typer.Argument(help="The project's id.")],
    call: Annotated[str | None, typer.Argument(help="A call's id, a role, or ROLE@UNIT; by default all.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Repeat in each request what the one before held.")] = False,
    json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each call.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Print each request to the model and its reply, system prompts included."""
    from devloop.cli.transcript import show_transcripts

    with _mistakes_in_one_line():
        show_transcripts(project, call, data_dir, as_json=json, full=full)


@app.command()
def delete(
    project: Annotated[str, typer.Argument(help="The project's id.")],
    yes: Annotated[bool, typer.Option("--yes", help="Go ahead. It can't be undone.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Remove an ended or paused project from the data folder."""
    from devloop.cli.delete import delete_project

    with _mistakes_in_one_line():
        delete_project(project, data_dir, confirmed=yes)


@app.command()
def serve(
    host: Annotated[str | None, typer.Option(help="The address to listen on.")] = None,
    port: Port = None,
    data_dir: DataDir = None,
) -> None:
    """Run the bot."""
    from devloop.cli.serve import run_server

    with _mistakes_in_one_line():
        run_server(host, port, data_dir)


@app.command()
def setup(
    address: Annotated[str, typer.Argument(help="Where GitHub can reach DevLoop, such as devloop.example.com.")],
    org: Annotated[str | None, typer.Option(help="The organization that will own the App; by default you.")] = None,
    github: Annotated[str | None, typer.Option(help="Enterprise Server's address; by default github.com.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="For the set-up page; by default a free one.")] = 0,
    replace: Annotated[bool, typer.Option("--replace", help="Go on although an App is set up here.")] = False,
) -> None:
    """Register the GitHub App, and store its secrets in this folder."""
    from devloop.cli.setup.command import run_setup

    with _mistakes_in_one_line():
        raise typer.Exit(run_setup(address, org, github, port, replace=replace))


@app.command()
def doctor(data_dir: DataDir = None) -> None:
    """Check the set-up, and print each fix. Sends each model one tiny request. Exits with 1 if a check fails."""
    from devloop.cli.doctor.command import run_doctor

    with _mistakes_in_one_line():
        raise typer.Exit(run_doctor(data_dir))


@app.command()
def worker(
    jobs: Annotated[int | None, typer.Option(min=1, help="How many jobs at once; by default one per core.")] = None,
) -> None:
    """Run sandbox jobs for a DevLoop on another machine, through Temporal."""
    from devloop.cli.worker import run_worker

    with _mistakes_in_one_line():
        run_worker(jobs)


@app.command("eval")
def evaluate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder of tasks, or one task.")],
    baseline: Annotated[bool, typer.Option("--baseline", help="Also give each task to one agent alone.")] = False,
    task: Annotated[list[str] | None, typer.Option(help="Only this task; may be repeated.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Set earlier results aside, and build again.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Build each task in a folder, and score it by tests that no role sees."""
    from devloop.cli.evaluate.command import run_evaluation

    with _mistakes_in_one_line():
        raise typer.Exit(run_evaluation(folder, task or [], data_dir, baseline=baseline, as_json=json, fresh=fresh))


@app.command()
def plugins() -> None:
    """List the roles, back ends, stacks, commands and prompts in use, and whose they are."""
    from devloop.cli.plugins import list_plugins

    with _mistakes_in_one_line():
        list_plugins()

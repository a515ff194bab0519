"""`devloop plugins` lists what is loaded, and whose it is."""

from collections.abc import Sequence
from importlib.resources import files

from devloop.cli.output.terminal import columns, printable
from devloop.cli.settings import load_settings
from devloop.cli.wiring import services_for
from devloop.engine.plugins import Registration


def list_plugins() -> None:
    settings = load_settings()
    parts = services_for(settings, model_needed=False)
    print(printable(columns([("KIND", "NAME", "FROM"), *_rows(parts.plugins.registrations)])))
    print(f"\nThe built-in prompts are in {files('devloop_prompts')}.")
    if settings.prompts_dir:
        print(f"Replaced from {settings.prompts_dir}: {', '.join(parts.prompts.overridden) or 'none'}.")


def _rows(registrations: Sequence[Registration]) -> list[tuple[str, str, str]]:
    sources: dict[tuple[str, str], str] = {}
    for each in registrations:
        key = (each.kind.replace("_", " "), each.name)
        sources[key] = f"{each.source}, in place of the built-in" if key in sources else each.source
    return sorted((kind, name, source) for (kind, name), source in sources.items())

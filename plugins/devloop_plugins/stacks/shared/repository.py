"""Completes a stack's scaffold with what is alike in every language: scripts, packaging, CI and the front end.

The shared templates include five parts from the stack's own `templates/parts/`:

- `run.sh` installs what is missing, and ends in `exec`. `$root` is the repository; a service is already in it.
- `test.sh` installs, and runs the tests with `"$@"`. It must not `exec`, since the pages' tests may follow.
- `gitignore` lists what the language's tools leave behind.
- `Dockerfile` goes from `FROM` to `CMD`, and ends in a stage that works in `/app` and has a shell.
- `ci.yml` holds the steps that set the language up, install and run its checks. `./test` follows.
"""

from dataclasses import replace

from devloop.api import Design, Machine, Scaffold, Setting
from devloop_plugins.stacks.shared.front_end import front_end
from devloop_plugins.stacks.shared.templates import render_files

DEFAULT_PORT = 8000

_PROVIDED = {"HOST", "PORT", "DATA_DIR"}
_SERVER_VARIABLES = {"postgres": "DATABASE_URL", "redis": "REDIS_URL"}


def template_values(design: Design) -> dict[str, object]:
    """Returns what the templates and guides of every stack may use."""
    entry = design.unit(design.entry)
    return {
        "name": design.product,
        "entry": entry,
        "kind": entry.runtime.kind,
        "port": entry.runtime.port or DEFAULT_PORT,
        "services": sorted(set(design.conventions.services)),
        "settings": own_settings(design),
        "front_end": front_end(design),
    }


def own_settings(design: Design) -> list[Setting]:
    """Lists the design's settings once each, without those that every scaffold provides."""
    provided = _PROVIDED | {_SERVER_VARIABLES[name] for name in design.conventions.services}
    by_name = {setting.name: setting for unit in design.units for setting in unit.runtime.env}
    return [setting for name, setting in by_name.items() if name not in provided]


def completed(own: Scaffold, stack: str, design: Design, machine: Machine, /, **values: object) -> Scaffold:
    """Adds the shared files to a stack's own, which win. `values` are for its parts. Raises EnvironmentFault."""
    services, pages = sorted(set(design.conventions.services)), front_end(design)
    is_service = design.unit(design.entry).runtime.kind == "service"
    wanted = {
        "run": "run.sh",
        "test": "test.sh",
        ".gitignore": "gitignore",
        ".gitattributes": "gitattributes",
        ".github/workflows/ci.yml": "ci.yml",
        "Dockerfile": is_service and "Dockerfile",
        ".dockerignore": is_service and pages and "dockerignore",
        "compose.yaml": services and "compose.yaml",
    }
    templates = {path: f"shared/templates/{name}" for path, name in wanted.items() if name}
    files = render_files(templates, **{**template_values(design), **values, "parts": f"{stack}/templates/parts"})
    parts = [own, pages.scaffold(machine)] if pages else [own]
    servers = [{"postgres": "PostgreSQL", "redis": "Redis"}[name] for name in services]
    compose = [f"{' and '.join(servers)}, which `docker compose up -d {' '.join(services)}` starts"] if servers else []
    return replace(
        own,
        files={**files, **{path: content for part in reversed(parts) for path, content in part.files.items()}},
        environments=[each.but(services=services) for part in parts for each in part.environments],
        locks=[path for part in parts for path in part.locks],
        needs="; ".join([*(part.needs for part in parts), *compose]),
        paths={unit: paths for part in parts for unit, paths in part.paths.items()},
    )

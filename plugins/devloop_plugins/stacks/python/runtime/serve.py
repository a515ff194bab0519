"""`serve.py FRAMEWORK MODULE...` serves the routes of libraries, as a service that mounts them would."""

import os
import sys
from importlib import import_module
from typing import Any


def mounted(app: Any, names: list[str]) -> Any:
    *dependencies, unit = map(import_module, names)
    for module in dependencies:
        if hasattr(module, "mount"):
            module.mount(app)
    unit.mount(app)
    return app


def main(framework: str, *names: str) -> None:
    address = {"host": os.environ["HOST"], "port": int(os.environ["PORT"])}
    if framework == "flask":
        mounted(import_module("flask").Flask("app", static_folder=None), [*names]).run(**address)
    elif framework == "fastapi":
        import_module("uvicorn").run(mounted(import_module("fastapi").FastAPI(), [*names]), **address)
    else:
        web = import_module("aiohttp.web")
        web.run_app(mounted(web.Application(), [*names]), **address)


if __name__ == "__main__":
    main(*sys.argv[1:])

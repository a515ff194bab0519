"""Gets `hurried/sitecustomize.py` into what tests install. `shell` puts it on the path of what it starts."""

import shutil
from pathlib import Path

from devloop.environments.installed import ADDITIONS

HURRY = Path(__file__).with_name("hurried") / "sitecustomize.py"


def hurry(install):
    """Hurries the virtual environments of a finished install."""
    for root in ("", "*/"):
        for packages in (install / ADDITIONS).glob(f"{root}.venv/lib/python*/site-packages"):
            if not (packages / HURRY.name).exists():
                shutil.copy(HURRY, packages)

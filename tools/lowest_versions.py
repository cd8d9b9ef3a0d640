"""Run the tests in a fresh environment, with the lowest version that we allow of each direct dependency.

    python tools/lowest_versions.py [PYTEST ARGUMENTS]

What those depend on in turn is the newest that fits, as it would be for a user.
"""

import os
import re
import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def lowest_versions(pyproject: Path) -> list[str]:
    """Each dependency that a user can install, pinned at its bound. Not those for tests or docs."""
    project = tomllib.loads(pyproject.read_text(encoding="utf-8"))["project"]
    extras = (
        group for name, group in project["optional-dependencies"].items() if name not in ("test", "docs")
    )
    return [_at_bound(requirement) for group in (project["dependencies"], *extras) for requirement in group]


def _at_bound(requirement: str) -> str:
    if not re.fullmatch(r"[\w.-]+>=[\d.]+", requirement):
        raise SystemExit(f"pyproject.toml has no plain lower bound in `{requirement}`. Write NAME>=VERSION.")
    return requirement.replace(">=", "==")


def main(pytest_arguments: list[str]) -> int:
    pins = lowest_versions(ROOT / "pyproject.toml")
    print("Installing", *pins, flush=True)
    # With PYTHONPATH the tests could import packages from another environment.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with tempfile.TemporaryDirectory(prefix="deltarad-lowest-") as folder:
        venv.create(folder, with_pip=True)
        python = Path(folder, "Scripts" if os.name == "nt" else "bin", "python")
        # A bound that has to be compiled is of no use to most users.
        install = ["pip", "install", "--quiet", "--no-compile", "--only-binary=:all:", ".[test]", *pins]
        for command in (install, ["pytest", *pytest_arguments]):
            if status := subprocess.call([python, "-m", *command], cwd=ROOT, env=environment):
                return status
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

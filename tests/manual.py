"""The manual's commands and snippets, as a reader would copy them."""

import re
import runpy
import shlex
import sys
from pathlib import Path
from unittest.mock import patch

from deltarad.cli.commands import app

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line) for line in lines]


def follow(command):
    """In this process, which has its libraries loaded."""
    program, *arguments = command
    if program == "python":
        with patch.object(sys, "argv", arguments):
            runpy.run_path(str(ROOT / arguments[0]), run_name="__main__")
    else:
        assert program == "deltarad"
        assert not app(arguments, standalone_mode=False)

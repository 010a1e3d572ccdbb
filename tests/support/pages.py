"""Running the manual's pages as a reader would."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from helpers import command

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(\w+)\n(?:# (\S+\.\w+)\n)?(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks_of(page):
    """Each fenced block's language, the file that it is to be saved as (or nothing), and its text."""
    return BLOCK.findall((ROOT / page).read_text())


def save_files(page, folder=Path()):
    for _, file, text in blocks_of(page):
        if file:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_text(text)


def run_commands(text, capsys, smaller=None):
    """The lines that call qharbor. `smaller` adds flags to some commands, so that they end soon."""
    for line in re.findall(r"^qharbor (.*)", text, re.MULTILINE):
        words = shlex.split(line, comments=True)
        status, out, err = command(capsys, *words, *(smaller or {}).get(" ".join(words[:2]), "").split())
        assert status == 0, f"{line}\n{out}\n{err}"


def install(project, target):
    """With pip, offline, into a folder of its own."""
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", *offline, "--target", target, project], check=True)
    return target

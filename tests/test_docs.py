"""Runs each page's examples in order, in a folder that holds the bundled examples.

A `python` block runs in the page's one namespace, an `sh` block in bash, and a block with a title is saved under it.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.shared import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)")

DRIVER = """
import ast, pathlib, subprocess, sys
for language, title, text in ast.literal_eval(sys.argv[1]):
    if title:
        pathlib.Path(title).parent.mkdir(parents=True, exist_ok=True)
        pathlib.Path(title).write_text(text)
    elif language == "sh":
        subprocess.run(["bash", "-ec", text], check=True)
    else:
        exec(text)
"""


def runnable(page):
    return [block for block in BLOCK.findall(page.read_text()) if block[1] or block[0] in ("python", "sh")]


@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page)], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for command in (["worldstep", "examples"], [sys.executable, "-c", DRIVER, repr(runnable(page))]):
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in LINK.findall(BLOCK.sub("", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]

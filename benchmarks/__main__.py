"""Runs every benchmark, each in a process of its own, and prints one table."""

import argparse
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator

from benchmarks.chart import chart
from benchmarks.table import ROOT, SHARED, Row, markdown, show

TOPICS = (
    "stepping",
    "other_stepping",
    "spaces",
    "calls",
    "scale",
    "reading",
    "commands",
    "rsp_pddlsim",
    "rsp_transports",
    "rsp_load",
    "validation",
    "temporal",
    "contingent",
    "planner",
    "planner_kinds",
    "solving",
    "grading",
    "report",
    "pictures",
    "port",
    "scenes",
    "moving",
)
# The rows that a user would choose by, which the manual shows: a pattern for each topic.
HEADLINES = {
    "stepping": "mean of",
    "spaces": "(`successors`|`state_space`), mean of|million",
    "validation": "`validate` on",
    "temporal": "Timed plan, mean of",
    "rsp_pddlsim": "geometric mean",
    "grading": "two workers|200 students",
    "report": "open and paint|step a state",
    "scenes": "Scene step: 16k triangles, two|worst recording",
    "port": "16k triangles, two 64x64|plain JSON",
}
PRINT_ROWS = "import json, benchmarks.{} as topic\nfor row in topic.measure({}): print(json.dumps(row), flush=True)"
# A mean over ten domains depends much on the draw, so the manual gives that over all of them.
EVERY_DOMAIN = ("stepping", "spaces")
PAGE = ROOT / "docs/performance.md"


def rows(topics: list[str], for_manual: bool = False) -> Iterator[Row]:
    for topic in topics:
        if topic == "scenes" and "WORLDSTEP_MONTY_PYTHON" not in os.environ:
            print("skipping scenes: it needs MuJoCo, in $WORLDSTEP_MONTY_PYTHON (see docs/monty.md)", file=sys.stderr)
            continue
        command = [
            sys.executable,
            "-c",
            PRINT_ROWS.format(topic, "count=None" if for_manual and topic in EVERY_DOMAIN else ""),
        ]
        with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
            yield from (Row(*json.loads(line)) for line in process.stdout if line.startswith("["))
        if process.returncode:
            sys.exit(f"the {topic} benchmark failed")


def write(shown: list[Row]) -> None:
    table = "\n".join(markdown(shown))
    PAGE.write_text(re.sub(r"(?s)(?<=<!-- table -->\n).*(?=<!-- end -->)", lambda _: f"{table}\n", PAGE.read_text()))
    (ROOT / "docs/images/performance.svg").write_text(chart(shown))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--only", action="append", choices=TOPICS, help="runs one topic; repeatable")
    choice.add_argument("--write", action="store_true", help="measures the manual's table and chart, and writes them")
    arguments = parser.parse_args()
    if not SHARED.is_dir():
        sys.exit(f"the benchmarks need the corpus and the peers' scripts, in {SHARED}")
    if arguments.write:
        write(
            show(
                row
                for topic in HEADLINES
                for row in rows([topic], for_manual=True)
                if re.search(HEADLINES[topic], row.what)
            )
        )
    else:
        show(rows(arguments.only or TOPICS))

"""The `worldstep` program: picks a command, and turns our errors into a message and an exit status."""

import io
import os
import sys
from importlib import import_module

import typer

from worldstep.errors import WorldstepError
from worldstep.text import printable

BAD_INPUT = 2
BROKEN_PIPE = 141

# Each is the function `command` of the module of its name.
COMMANDS = {
    "run": "Play one episode with an agent, locally or on a server.",
    "serve": "Serve PDDL problems over the Remote Simulator Protocol.",
    "check": "Report every error and warning in PDDL files.",
    "validate": "Judge a plan.",
    "play": "Step a world by hand.",
    "eval": "Grade agents on a suite of problems.",
    "report": "Write results as HTML, CSV or JSON.",
    "replay": "Re-run a trace, confirm it and show it.",
    "conformance": "Test any RSP server against the specification.",
    "render": "Write what a scene's sensors see.",
    "peer": "Serve a scene on stdin and stdout.",
    "examples": "Copy the bundled examples to a folder.",
}


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the locale lacks must not end the run
    try:
        _application(sys.argv[1] if len(sys.argv) > 1 else None)(prog_name="worldstep")
    except BrokenPipeError:
        # Python flushes stdout at exit, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(BROKEN_PIPE)
    except (WorldstepError, OSError) as error:
        print(printable(f"error: {error}"), file=sys.stderr)
        sys.exit(BAD_INPUT)


def _application(chosen: str | None) -> typer.Typer:
    """Only the chosen command is imported, so that start-up does not grow with the product."""
    application = typer.Typer(
        help="A world simulator for agents.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    )
    for name, summary in COMMANDS.items():
        function = import_module(f"worldstep.cli.{name}").command if name == chosen else lambda: None
        application.command(name, short_help=summary)(function)
    return application

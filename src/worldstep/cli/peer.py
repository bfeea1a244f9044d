"""`worldstep peer`: serve a scene, or the world of one of Monty's experiments, on stdin and stdout."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from worldstep.cli.options import LimitSettings, read_limits
from worldstep.errors import UsageError
from worldstep.world import World


def command(
    arguments: Annotated[
        list[str] | None,
        typer.Argument(metavar="SCENE.json|OVERRIDE", help="A scene file or, with --experiment, Hydra overrides."),
    ] = None,
    experiment: Annotated[
        str | None, typer.Option(metavar="NAME", help="Serves the environment interface of this Monty experiment.")
    ] = None,
    monty_root: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="A checkout of Monty to use in place of the installed one.")
    ] = None,
    limit: LimitSettings = None,
) -> None:
    """Serve a scene on stdin and stdout, in the protocol of the Elixir port of Monty, until stdin ends."""
    words, limits = arguments or [], read_limits(limit)
    if experiment is None and (len(words) != 1 or monty_root is not None):
        raise UsageError("give one scene file, or `--experiment NAME [--monty-root FOLDER] [OVERRIDES...]`")
    if sys.stdin.isatty():
        raise UsageError("a peer speaks in binary frames: start it from a program, such as `worldstep.PortWorld`")

    def make_world() -> World:
        if experiment is None:
            from worldstep.scene.scene_world import SceneWorld

            return SceneWorld.new(Path(words[0]), limits=limits)
        from worldstep.monty.experiment_world import ExperimentWorld

        return ExperimentWorld.new(experiment, words, monty_root)

    from worldstep.port.peer import serve

    # Monty's policies read sensors that its models do not name, so an experiment reports them all.
    serve(make_world, all_sensors=experiment is not None, limits=limits)


def script() -> None:
    """`worldstep-peer`, for clients whose command line is `PYTHON SCRIPT --experiment NAME ...`."""
    from worldstep.cli.main import main

    sys.argv.insert(1, "peer")
    main()

"""Real Monty trains and evaluates on three meshes, with both agents, on worldstep and on MuJoCo.

It needs $WORLDSTEP_MONTY_PYTHON (see install_monty.sh), and MuJoCo's side takes several minutes.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.monty_objects import write_objects
from benchmarks.table import ROOT, Row, show

CONFIG = "experiment.config"
ON_WORLDSTEP = f"{CONFIG}.environment.env_init_func=${{monty.class:worldstep.monty.Simulator}}"

# Training uses the first of Monty's standard rotations, all of which are quarter turns.
UNSEEN_ROTATIONS = [[20, 50, 10], [310, 130, 45], [65, 215, 300], [150, 290, 110]]


class Agent(NamedTuple):
    name: str
    training: list[str]
    evaluation: str


AGENTS = (
    Agent(
        "distant",
        ["experiment=supervised_pre_training_base_mujoco", f"{CONFIG}.n_train_epochs=6"],
        "experiment=base_config_10distinctobj_dist_agent_mujoco",
    ),
    Agent(
        "surface",
        [
            "experiment=only_surf_agent_training_10obj_mujoco",
            f"{CONFIG}.n_train_epochs=6",
            f"{CONFIG}.recognition_policy.policies.0.num_exploring_steps=100",
        ],
        "experiment=base_config_10distinctobj_surf_agent_mujoco",
    ),
)


class Result(NamedTuple):
    seconds: float
    steps: int
    recognised: int
    episodes: int


def monty_environment(folder: Path) -> dict[str, str]:
    """Monty keeps everything in `folder`, runs on one thread, and reports to no one."""
    return {
        **os.environ,
        **{f"MONTY_{name.upper()}": str(folder / name) for name in ("data", "models", "logs")},
        "MUJOCO_GL": os.environ.get("MUJOCO_GL", "egl"),
        "LP_NUM_THREADS": "0",
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "WANDB_MODE": "disabled",
    }


def run(folder: Path, overrides: list[str]) -> dict:
    python = os.environ.get("WORLDSTEP_MONTY_PYTHON") or sys.exit("set WORLDSTEP_MONTY_PYTHON: see docs/monty.md")
    done = subprocess.run(
        [python, "-m", "benchmarks.monty_run", *overrides, f"{CONFIG}.logging.python_log_level=ERROR"],
        env=monty_environment(folder),
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(f"Monty failed on {' '.join(overrides)}:\n{done.stderr[-3000:]}")
    return json.loads(done.stdout.splitlines()[-1])


def train_and_evaluate(folder: Path, objects: list[str], agent: Agent, simulator: str) -> Result:
    name = f"{agent.name}_on_{simulator}"
    print(f"running {name}", file=sys.stderr)
    common = [f"{CONFIG}.logging.run_name={name}", *([ON_WORLDSTEP] if simulator == "worldstep" else [])]
    names = f"[{','.join(objects)}]"
    training = run(folder, [*agent.training, f"{CONFIG}.train_env_interface_args.object_names={names}", *common])
    evaluation = run(
        folder,
        [
            agent.evaluation,
            "logging=basic_warning_monty_runs",
            f"{CONFIG}.eval_env_interface_args.object_names={names}",
            f"{CONFIG}.eval_env_interface_args.object_init_sampler.rotations={UNSEEN_ROTATIONS}",
            f"{CONFIG}.n_eval_epochs={len(UNSEEN_ROTATIONS)}",
            f"{CONFIG}.model_name_or_path='{folder}/models/my_trained_models/{name}/pretrained'",
            *common,
        ],
    )
    with (folder / "logs/projects/monty_runs" / name / "eval_stats.csv").open() as file:
        verdicts = [row["primary_performance"] for row in csv.DictReader(file)]
    # Monty's own benchmarks count both: the second is a right best guess when the steps ran out.
    recognised = sum(verdict in ("correct", "correct_mlh") for verdict in verdicts)
    seconds, steps = (training[key] + evaluation[key] for key in ("seconds", "steps"))
    return Result(seconds, steps, recognised, len(verdicts))


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        objects = write_objects(folder / "data/mujoco/objects/ycb")
        # One short episode first, so that Numba's compiling, which happens once an installation, is not timed.
        warm_up = [f"{CONFIG}.n_train_epochs=1", f"{CONFIG}.train_env_interface_args.object_names=[{objects[0]}]"]
        run(folder, [AGENTS[0].training[0], *warm_up, ON_WORLDSTEP])
        for agent in AGENTS:
            ours, theirs = (train_and_evaluate(folder, objects, agent, side) for side in ("worldstep", "mujoco"))
            what = f"Monty, {agent.name} agent"
            speed, accuracy = theirs.seconds / ours.seconds, ours.recognised / max(theirs.recognised, 1)
            yield Row(f"{what}: training and evaluation", "CPU s", ours.seconds, "MuJoCo", theirs.seconds, speed, 8)
            yield Row(f"{what}: steps taken", "steps", ours.steps, "MuJoCo", theirs.steps)
            unit = f"of {ours.episodes}"
            yield Row(
                f"{what}: unseen rotations recognised", unit, ours.recognised, "MuJoCo", theirs.recognised, accuracy, 1
            )


if __name__ == "__main__":
    show(measure())

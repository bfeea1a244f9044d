import subprocess
import sys

from tests.semantics.cases import task_texts


def worldstep(*arguments, typed=""):
    command = [sys.executable, "-m", "worldstep", *map(str, arguments)]
    done = subprocess.run(command, input=typed, capture_output=True, text=True, encoding="utf-8")
    assert "Traceback" not in done.stderr
    return done


def task_file(folder, *actions, **parts):
    path = folder / "a task.pddl"
    path.write_text("\n".join(task_texts(*actions, **parts)))
    return path

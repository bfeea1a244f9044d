#!/bin/sh
# Installs Monty 0.55, MuJoCo and this checkout of worldstep into a new environment:
#
#     benchmarks/install_monty.sh FOLDER
#     export WORLDSTEP_MONTY_PYTHON=FOLDER/bin/python
#
# MuJoCo, which only the comparisons use, also needs Mesa (on Debian: libegl1 and libgl1-mesa-dri).
set -eu

folder=${1:?give the folder to create the environment in}
checkout=$(cd "$(dirname "$0")/.." && pwd)

"${PYTHON:-python3.11}" -m venv "$folder"
pip="$folder/bin/pip"

"$pip" install --quiet torch==2.13.0
# MuJoCo 4 crashes stock Monty after a few changes of object.
"$pip" install --quiet mujoco==3.10.0 wandb==0.24.2 eval_type_backport hydra-core importlib_resources matplotlib \
    numpy-quaternion omegaconf opencv-python pandas pydantic scikit-image scikit-learn scipy sympy torch-geometric \
    tqdm typing-extensions pytest pytest-timeout --editable "$checkout[scene]"
# Monty declares torch-sparse and torch-scatter, which take long to build and which it never imports.
"$pip" install --quiet --no-deps tbp-monty==0.55.0

echo "export WORLDSTEP_MONTY_PYTHON=$(cd "$folder" && pwd)/bin/python"

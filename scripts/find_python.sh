#!/bin/sh
# Prints the path of a Python of the given version: from PATH, from pyenv, or else installed from conda-forge.
set -eu
version=$1
home=$(cd "$(dirname "$0")/.." && pwd)/.venv-python$version

for candidate in "python$version" "$(pyenv root 2>/dev/null || true)"/versions/"$version".*/bin/python "$home/bin/python"; do
    if "$candidate" -c 'import sys; print(sys.executable)' 2>/dev/null; then
        exit 0
    fi
done
if ! command -v micromamba >/dev/null; then
    echo "Python $version is needed: put python$version on PATH, or install pyenv or micromamba" >&2
    exit 1
fi
micromamba create --quiet --yes --prefix "$home" --channel conda-forge "python=$version" pip >&2
echo "$home/bin/python"

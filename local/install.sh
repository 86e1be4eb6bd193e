#!/usr/bin/env bash
# Makes or updates .venv for `recipe`, `train` or `dev` work, and prints the path of its Python.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
extra=$1
python=$PWD/.venv/bin/python
stamp=.venv/kae-$extra.stamp

state=$( (pwd && cat .python-version pyproject.toml setup.py csrc/*) | cksum)
built=(kae/_core*.so)
if [[ ! -f ${built[0]} || ! -f $stamp || $(<"$stamp") != "$state" ]]; then
  echo "Installing kae[$extra] into .venv and building its core" >&2
  [[ -x .venv/bin/pip ]] || "${PYTHON:-python$(<.python-version)}" -m venv .venv >&2
  "$python" -m pip install -q --no-compile -e ".[recipe,$extra]" >&2
  echo "$state" >"$stamp"
fi
echo "$python"

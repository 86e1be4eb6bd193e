#!/usr/bin/env bash
# Makes or updates .venv for `recipe`, `train` or `dev` work, and prints the path of its Python.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
extra=$1
python=$PWD/.venv/bin/python
stamp=.venv/kae-$extra.stamp

state=$( (pwd && cat pyproject.toml setup.py csrc/*) | cksum)
built=(kae/_core*.so)
if [[ ! -f ${built[0]} || ! -f $stamp || $(<"$stamp") != "$state" ]]; then
  echo "Installing kae[$extra] into .venv and building its core" >&2
  [[ -x .venv/bin/pip ]] || "${PYTHON:-python3}" -m venv .venv >&2
  # The release that the recipes' results were measured with; a torch that is already there stays.
  if [[ $extra != recipe ]] && ! "$python" -m pip show -q torch 2>/dev/null; then
    "$python" -m pip install -q torch==2.13.0 >&2
  fi
  "$python" -m pip install -q --no-compile -e ".[recipe,$extra]" >&2
  echo "$state" >"$stamp"
fi
echo "$python"

#!/usr/bin/env bash
# Makes or updates .venv for `recipe`, `train` or `dev` work, and prints the path of its Python.
# PYTHON names the interpreter to make it from. KAE_INSTALLER=uv is faster than pip, but does not read pip's settings.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
extra=$1
python=$PWD/.venv/bin/python
stamp=.venv/kae-$extra.stamp
version=$(<.python-version)

refuse() {
  echo "$0: $1" >&2
  exit 1
}

is_recent() {
  "$1" -c "import sys; sys.exit(sys.version_info < (${version/./, }))" 2>/dev/null
}

make_venv() {
  local base=${PYTHON:-python$version}
  is_recent "$base" || refuse "needs Python $version, and $base is missing or older; install it, or set PYTHON to its path"
  "$base" -m venv .venv
}

install() {
  export VIRTUAL_ENV=$PWD/.venv  # else the build of opentimelineio looks for python3.7, and may find a dead pyenv shim
  if [[ ${KAE_INSTALLER:-pip} == uv ]]; then
    "$python" -m pip install -q uv
    "$python" -m uv pip install -q --python "$python" "$@"
  elif [[ $extra == dev ]]; then
    "$python" -m pip install -q --no-compile "$@"  # the tests compile the small part that they import
  else
    "$python" -m pip install -q "$@"
  fi
}

state=$( (pwd && cat .python-version pyproject.toml setup.py csrc/*) | cksum)
built=(kae/_core*.so)
if [[ ! -f ${built[0]} || ! -f $stamp || $(<"$stamp") != "$state" ]]; then
  [[ -x .venv/bin/pip ]] || make_venv >&2
  is_recent "$python" || refuse "$PWD/.venv does not have Python $version; remove that folder, and run this again"
  echo "Installing kae[$extra] into .venv and building its core" >&2
  install -e ".[recipe,$extra]" >&2
  echo "$state" >"$stamp"
fi
echo "$python"

#!/usr/bin/env bash
# Installs what the tests need and runs them. Arguments go to pytest; with none, the slow tests are left out.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"
python=$(local/install.sh dev)
(($#)) || set -- -m 'not slow'
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
exec "$python" -m pytest -q -n auto --dist loadfile --no-loadscope-reorder "$@"

#!/usr/bin/env bash
# Runs a recipe: sets up the virtual environment, then the numbered stages in local/.
set -euo pipefail

egs=demo      # the recipe, a folder under egs/
corpus=       # the data set's own folder; the work folder remembers it
work=         # where everything is written (default: exp/EGS)
stage=0       # the first stage to run
stop_stage=7  # the last
acoustic=gmm  # gmm, mlp or net
nj=           # parallel jobs (default: all cores)
cmd=local     # local or slurm

root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)

usage() {
  echo "usage: $0 [--OPTION VALUE]..."
  sed -n 's/^\([a-z_]*\)=\([a-z0-9]*\) *# \(.*\)/\1|\2|\3/p' "$root/run.sh" |
    while IFS='|' read -r name default help; do
      printf '  --%-11s %s%s\n' "${name//_/-}" "$help" "${default:+ (default: $default)}"
    done
}

refuse() {
  echo "run.sh: $1" >&2
  usage >&2
  exit 2
}

while (($#)); do
  [[ $1 == --*=* ]] && set -- "${1%%=*}" "${1#*=}" "${@:2}"
  case $1 in
    -h | --help) usage && exit ;;
    --egs | --corpus | --work | --stage | --stop-stage | --acoustic | --nj | --cmd)
      (($# > 1)) || refuse "$1 needs a value"
      name=${1#--}
      printf -v "${name//-/_}" %s "$2"
      shift 2
      ;;
    *) refuse "unknown option $1" ;;
  esac
done
[[ $stage =~ ^[0-9]$ && $stop_stage =~ ^[0-9]{1,9}$ ]] || refuse "a stage is a number from 0 to 9"
((stage <= 10#$stop_stage)) || refuse "--stage comes after --stop-stage"

# The jobs fill the cores. A BLAS pool would take all of the host's, whatever a container's limit.
export OPENBLAS_NUM_THREADS=${OPENBLAS_NUM_THREADS:-1}

extras=recipe
[[ $acoustic == net ]] && extras=train
python=${KAE_PYTHON:-$("$root/local/install.sh" "$extras")}

export PYTHONPATH=$root/egs${PYTHONPATH:+:$PYTHONPATH}  # for egs/papers

# A recipe may have stages of its own, which take over from the shared ones at their number.
scripts_of=$root/local
for number in {0..9}; do
  own=("$root/egs/$egs/$number"_*.py)
  [[ -f ${own[0]} ]] && scripts_of=$root/egs/$egs
  for script in "$scripts_of/$number"_*.py; do
    if [[ -f $script ]] && ((stage <= number && number <= 10#$stop_stage)); then
      "$python" "$script" --root="$root" --egs="$egs" --corpus="$corpus" --work="$work" \
        --acoustic="$acoustic" --nj="$nj" --cmd="$cmd"
    fi
  done
done

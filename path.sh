# Source this to put kae, and Kaldi's programs if you have them, on the PATH: `. ./path.sh`
KAE_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]:-$0}")" && pwd)
PATH=$KAE_ROOT/.venv/bin:$PATH:$KAE_ROOT/.tools/kaldi/bin
if [ -n "${KALDI_ROOT:-}" ]; then
  for kaldi_programs in src/bin src/featbin src/gmmbin tools/openfst/bin; do
    PATH=$PATH:$KALDI_ROOT/$kaldi_programs
  done
fi
# Kaldi's tables are sorted in byte order.
export KAE_ROOT PATH LC_ALL=C

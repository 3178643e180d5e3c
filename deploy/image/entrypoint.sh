#!/bin/sh
# Runs `skycaption` with the search kernels that `--prepare` compiled as the image was built.
set -eu
here=$(dirname "$0")

# numba compiles for the exact processor, and the machine that builds an image is seldom the one that runs it.
if [ -z "${NUMBA_CPU_NAME-}" ] && grep -qsw avx2 /proc/cpuinfo; then
  export NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES=+avx2
fi

if [ "${1-}" = --prepare ]; then
  export NUMBA_CACHE_DIR="$here/kernels" HF_HUB_OFFLINE=0
  exec python "$here/prepare.py"
fi

# numba passes over a cache that it cannot write to, and the root file system may be read-only.
mkdir -p "$NUMBA_CACHE_DIR"
cp -R "$here/kernels/." "$NUMBA_CACHE_DIR"
exec skycaption "$@"

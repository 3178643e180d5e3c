#!/bin/sh
# Installs a build of torch: cpu, cuda for PyPI's, or the name of one in PyTorch's own index, such as cu126.
# Those for CUDA bring its libraries with them, so a node needs only its driver.
set -eu

case $1 in
  cuda) set -- ;;
  cpu | cu[0-9][0-9][0-9]) set -- --index-url "https://download.pytorch.org/whl/$1" ;;
  *)
    echo "TORCH=$1 is no build of torch. Give cpu, cuda, or one such as cu126." >&2
    exit 2
    ;;
esac
exec pip install --only-binary :all: torch torchvision "$@"

#!/bin/sh
# Puts the programs that tests and linting need, and that are not on the PATH, into .tools from conda-forge.
set -eu
cd "$(dirname "$0")/.."
PATH="$PATH:$PWD/.tools/bin"

packages=""
# PROGRAM:PACKAGE
for need in redis-server:redis-server postgres:postgresql buf:buf grpcurl:grpcurl npm:nodejs etcd:etcd \
  kube-apiserver:kubernetes-server kube-apiserver:kubernetes-client docker-compose:docker-compose; do
  command -v "${need%:*}" >/dev/null || packages="$packages ${need#*:}"
done
[ -n "$packages" ] || exit 0

action=create
[ ! -d .tools/conda-meta ] || action=install
for conda in micromamba mamba conda; do
  if command -v "$conda" >/dev/null; then
    # shellcheck disable=SC2086
    exec "$conda" "$action" --yes --quiet --prefix "$PWD/.tools" --override-channels --channel conda-forge $packages
  fi
done
echo "The tests need:$packages. Install micromamba, which then fetches them, or put them on the PATH." >&2
exit 1

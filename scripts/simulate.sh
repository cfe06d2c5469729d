#!/bin/sh
# Runs a command with the CUDA simulator in place of the NVIDIA driver, for linking and for running:
#
#   scripts/simulate.sh cargo test --features cuda
#
# It first builds the simulator under target/simulator, which takes x86-64 Linux, make and g++ 12 or later.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
[ $# -gt 0 ] || { echo "usage: scripts/simulate.sh COMMAND [ARGUMENT]..." >&2 && exit 2; }

make --silent --no-print-directory -j "$(nproc)" -C "$root/tests/simulator"
export CUDA_LIBRARY_PATH="$root/target/simulator"
export LD_LIBRARY_PATH="$CUDA_LIBRARY_PATH/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
exec "$@"

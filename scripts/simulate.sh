#!/bin/sh
# Runs a command with the CUDA simulator in place of the NVIDIA driver:
#
#   scripts/simulate.sh cargo test --features cuda
#
# It first builds the simulator under target/simulator, which takes Linux, make and g++ 12 or later.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
[ $# -gt 0 ] || { echo "usage: scripts/simulate.sh COMMAND [ARGUMENT]..." >&2 && exit 2; }

make --silent --no-print-directory -j "$(nproc)" -C "$root/tests/simulator"
export LD_LIBRARY_PATH="$root/target/simulator/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
exec "$@"

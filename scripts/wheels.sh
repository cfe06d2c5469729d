#!/usr/bin/env bash
# Builds manylinux wheels for x86 and ARM in target/wheels, on any Linux. They serve Python 3.10 and later.
#
# usage: wheels.sh [ARCHITECTURE...]      x86_64, aarch64, or by default both
# Rust needs each target: rustup target add aarch64-unknown-linux-gnu
set -euo pipefail
cd "$(dirname "$0")/.."
[ $# -gt 0 ] || set -- x86_64 aarch64

# Zig compiles the C for either architecture, and links against a glibc as old as manylinux2014's.
python3 -m venv target/wheel-tools
export PATH=$PWD/target/wheel-tools/bin:$PATH
pip install --quiet "maturin[zig]>=1.9.4,<2"
for architecture in "$@"; do
    maturin build --release --zig --compatibility manylinux2014 --target "$architecture-unknown-linux-gnu" --out target/wheels
done

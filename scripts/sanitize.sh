#!/usr/bin/env bash
# Runs the small cases of the unsafe code under AddressSanitizer, on x86-64 Linux.
set -euo pipefail
cd "$(dirname "$0")/.."
# Sanitizers are unstable, and the first variable allows them on a stable compiler.
RUSTC_BOOTSTRAP=1 RUSTFLAGS=-Zsanitizer=address ASAN_OPTIONS=detect_leaks=0 \
    cargo test --lib --no-default-features --target x86_64-unknown-linux-gnu --target-dir target/sanitize \
    --config profile.test.opt-level=1 -- aggregate:: simd:: search:: matrix:: nn::

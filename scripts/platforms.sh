#!/usr/bin/env bash
# Checks the other systems from x86 Linux, with the oldest Rust that Cargo.toml allows.
#
# usage: platforms.sh W2V
# W2V is a command built for this machine, which exchanges files with the one for ARM.
# It needs Debian's qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross, and gets Rust with micromamba or rustup.
set -euo pipefail
x86=$(realpath "$1")
cd "$(dirname "$0")/.."
oldest=$(sed -n 's/^rust-version = "\(.*\)"/\1.0/p' Cargo.toml)
arm=aarch64-unknown-linux-gnu
mac=aarch64-apple-darwin
windows=x86_64-pc-windows-msvc
targets=("$arm" "$mac" "$windows")
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}/platforms RUSTFLAGS="-D warnings" PYO3_NO_PYTHON=1

if command -v micromamba > /dev/null; then
    packages=(rust rust-std-x86_64-unknown-linux-gnu "${targets[@]/#/rust-std-}")
    [ -d "$CARGO_TARGET_DIR/rust-$oldest" ] ||
        micromamba create -qy -p "$CARGO_TARGET_DIR/rust-$oldest" -c conda-forge --no-deps "${packages[@]/%/=$oldest}"
    export PATH=$CARGO_TARGET_DIR/rust-$oldest/bin:$PATH
else
    rustup toolchain install "$oldest" --profile minimal "${targets[@]/#/--target=}"
    export RUSTUP_TOOLCHAIN=$oldest
fi
rustc --version | grep -F "rustc $oldest"

check() {
    echo "The crate, the command and the Python extension compile for $1"
    # A check links nothing, so these settings skip the two libraries in C, which would need that system's compiler.
    cargo check --locked --quiet --profile emulated --workspace --target "$1" --features "$2" \
        --config "target.$1.zstd.rustc-link-lib=[]" --config "target.$1.lzma.rustc-link-lib=[]"
}
check "$mac" default
check "$windows" cuda

export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=qemu-aarch64
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
flags=(--locked --quiet --profile emulated --target "$arm" --no-default-features)

echo "NEON's kernels agree with the reference"
# Unless the kernels are optimised, their test takes longer under QEMU than optimising them does.
cargo test "${flags[@]}" --config profile.emulated.package.w2v.opt-level=3 --lib -- instruction_set simd::

echo "The command for ARM trains the sample, and exchanges files with this machine's"
cargo build "${flags[@]}" --features cli,cuda
on_arm() { W2V_SIMD=neon qemu-aarch64 "$CARGO_TARGET_DIR/$arm/emulated/w2v" "$@"; }
work=$(mktemp -d) && trap 'rm -r "$work"' EXIT
for writer in on_arm "$x86"; do
    "$writer" train corpora/sample.txt --dim 24 --sample 0 --epochs 2 --quiet -o "$work/whole.w2v"
    "$writer" compress "$work/whole.w2v" --quiet -o "$work/small.w2v"
    for model in "$work"/{whole,small}.w2v; do
        on_arm similar "$model" violin -k 5 | cut -f 1 > "$work/found"
        grep -x piano "$work/found"
        "$x86" similar "$model" violin -k 5 | cut -f 1 | diff - "$work/found"
        diff <(on_arm vector "$model" violin) <("$x86" vector "$model" violin)
    done
done

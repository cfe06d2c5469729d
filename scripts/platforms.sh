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
others=(aarch64-apple-darwin x86_64-pc-windows-msvc)
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}/platforms RUSTFLAGS="-D warnings" PYO3_NO_PYTHON=1

if command -v micromamba > /dev/null; then
    packages=(rust rust-std-x86_64-unknown-linux-gnu "rust-std-$arm" "${others[@]/#/rust-std-}")
    [ -d "$CARGO_TARGET_DIR/rust-$oldest" ] ||
        micromamba create -qy -p "$CARGO_TARGET_DIR/rust-$oldest" -c conda-forge --no-deps "${packages[@]/%/=$oldest}"
    export PATH=$CARGO_TARGET_DIR/rust-$oldest/bin:$PATH
else
    rustup toolchain install "$oldest" --profile minimal --target "$arm" "${others[@]/#/--target=}"
    export RUSTUP_TOOLCHAIN=$oldest
fi
rustc --version | grep -F "rustc $oldest"

for target in "${others[@]}"; do
    echo "The crate, the command and the Python extension compile for $target"
    # A check links nothing, so these settings skip the two libraries in C, which would need that system's compiler.
    cargo check --locked --quiet --workspace --features cuda --target "$target" \
        --config "target.$target.zstd.rustc-link-lib=[]" --config "target.$target.lzma.rustc-link-lib=[]"
done

export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=qemu-aarch64
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
flags=(--locked --quiet --profile emulated --target "$arm" --no-default-features)

echo "NEON's kernels agree with the reference"
cargo test "${flags[@]}" --lib -- instruction_set simd::

echo "The command for ARM trains the sample, and exchanges files with this machine's"
cargo build "${flags[@]}" --features cli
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

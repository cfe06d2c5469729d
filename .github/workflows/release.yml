# Builds a wheel and the command on each system, tests both there, and attaches them to a draft of the tag's release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-22.04, system: linux-x86_64, features: cuda }
          - { runner: ubuntu-22.04-arm, system: linux-aarch64, features: cuda }
          - { runner: macos-14, system: macos-aarch64, features: default }
          - { runner: windows-2022, system: windows-x86_64, features: cuda }
    runs-on: ${{ matrix.runner }}
    env:
      FEATURES: ${{ matrix.features }}
      SYSTEM: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.10"

      - name: Test the library
        run: cargo test --locked --lib

      - name: Build the command, and run the README's first example
        run: |
          cargo install --locked --path . --features "$FEATURES" --root installed
          installed/bin/w2v train corpora/sample.txt
          installed/bin/w2v similar sample.w2v king | grep prince
          mkdir -p dist
          tar -czf "dist/w2v-$SYSTEM.tar.gz" LICENSE-APACHE LICENSE-MIT -C installed/bin .

      - name: Build a manylinux wheel
        if: runner.os == 'Linux'
        run: scripts/wheels.sh "$(uname -m)"
      - name: Build a wheel
        if: runner.os != 'Linux'
        run: pipx run maturin build --release --features "w2v/$FEATURES" --out target/wheels

      - name: Test the wheel under the oldest Python
        run: python scripts/try_wheel.py target/wheels/*.whl
      - uses: actions/setup-python@v5
        with:
          python-version: "3.x"
      - name: Test the wheel under the newest Python
        run: python scripts/try_wheel.py target/wheels/*.whl && cp target/wheels/*.whl dist

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: dist

  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}

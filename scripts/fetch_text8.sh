#!/bin/sh
# Fetches text8, Matt Mahoney's 100 MB of cleaned English Wikipedia (CC BY-SA), to corpora/text8.
set -eu
cd "$(dirname "$0")/../corpora"
trap 'rm -f text8.zip text8.part' EXIT
curl --fail --location --output text8.zip https://mattmahoney.net/dc/text8.zip
unzip -p text8.zip text8 > text8.part
[ "$(wc -c < text8.part)" -eq 100000000 ] || { echo "text8 is not 100,000,000 bytes long" >&2; exit 1; }
mv text8.part text8
echo "corpora/text8"

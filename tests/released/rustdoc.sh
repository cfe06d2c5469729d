#!/bin/sh
# rustdoc's JSON is unstable, so it needs RUSTC_BOOTSTRAP. Only rustdoc gets it: build scripts such as
# proc-macro2's watch that variable, so setting it for Cargo would rebuild most dependencies.
RUSTC_BOOTSTRAP=1 exec rustdoc "$@"

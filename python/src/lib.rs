//! Links `w2v._native`, which is in the main crate's `src/python`, as a shared library.

use w2v as _;

//! Links `w2v._native`, which is in the main crate's `src/frontends/python`, as a shared library.

#[global_allocator]
static ALLOCATOR: w2v::cli::Allocator = w2v::cli::Allocator;

"""The benchmarks of docs/benchmarks.md. Each is a module with a `main`, which gets a temporary folder."""

//! Readers of benchmarks. A benchmark that comes several times in a run adds to its samples.

pub(super) mod criterion;
pub(super) mod go;
pub(super) mod google;
pub(super) mod hyperfine;
pub(super) mod jmh;
pub(super) mod pytest;
pub(super) mod vitest;

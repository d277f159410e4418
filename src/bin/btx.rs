//! Tools for tree files.

fn main() {}

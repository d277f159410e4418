//! Interface definitions: where they are installed, their fields, and the values that fit them.

pub(super) mod field;
pub(super) mod fit;
pub(super) mod index;
pub(crate) mod literal;
pub(super) mod typed_path;

//! A ROS 2 behavior-tree executor.

pub mod ros;
mod source;
mod value;

pub use source::{Diagnostic, Diagnostics, Location, Severity};
pub use value::{Layout, Mismatch, PortValue, Record, Type, Value};

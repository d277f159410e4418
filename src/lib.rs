//! A ROS 2 behavior-tree executor that runs BehaviorTree.CPP XML.
//!
//! A [`Project`] holds parsed files and a [`Registry`] holds node types. Together they build a
//! [`Tree`], which is ticked with the time. `run` does all of that inside a ROS 2 node.

#[doc(hidden)]
pub mod cli;
mod engine;
pub mod extend;
mod extensions;
mod host;
mod lint;
mod load;
mod nav2;
mod nodes;
mod record;
mod replay;
pub mod ros;
mod runtime;
mod script;
#[cfg(feature = "ros")]
mod server;
mod sim;
mod sort;
mod source;
#[cfg(feature = "ros")]
mod store;
mod value;
mod verify;
mod view;
mod xml;

pub use engine::{
    Cause, Control, Cx, Deadline, Decorator, In, InOut, Input, LogLevel, LogLine, Node, Optional,
    OrFail, Out, Output, Ports, Registry, Saveable, Snapshot, SnapshotError, State, StateVisitor,
    StatefulAction, Status, Stop, Streak, Tick, Tree, fail,
};
#[doc(hidden)]
pub use engine::{Handle, Key, Port};
pub use extensions::Extensions;
pub use load::Project;
pub use runtime::{Job, Outcome};
#[cfg(feature = "ros")]
pub use server::{run, run_navigator};
pub use source::{Diagnostic, Diagnostics, Location, Severity};
pub use value::{Mismatch, PortValue, Record, Type, Value};

#[cfg(doctest)]
#[doc = include_str!("../docs/writing-nodes.md")]
struct WritingNodes;

//! Ticks trees. It has no clock, no I/O and no thread: time and wake-ups are handed to it.

mod action;
mod blackboard;
mod build;
mod conditions;
mod context;
mod deadline;
mod event;
mod manifest;
mod node;
mod outline;
mod parent;
mod ports;
mod registry;
mod saveable;
mod snapshot;
mod status;
mod streak;
mod tree;

pub use action::StatefulAction;
pub use blackboard::Key;
pub use context::Cx;
pub use deadline::Deadline;
pub use manifest::Port;
pub use node::Node;
pub use parent::{Control, Decorator};
pub use ports::{Handle, In, InOut, Input, Optional, Out, Output, Ports};
pub use registry::Registry;
pub use saveable::{Saveable, StateVisitor};
pub use snapshot::{Snapshot, SnapshotError};
pub use status::{OrFail, State, Status, Stop, Tick, fail};
pub use streak::Streak;
pub use tree::{Cause, Tree};
pub(crate) use {
    action::stateful,
    blackboard::{Blackboard, ScopeId, Setter},
    build::{Binding, Bound, Build, Format, Workshop, pointer},
    conditions::Conditions,
    event::Event,
    manifest::{Direction, Kind, Manifest, Need, Origin},
    node::{Behavior, Faulty},
    outline::{
        Access, FieldLink, FieldNotes, KeyUse, NodeId, NodeInfo, NodeView, Outline, ScopeInfo,
    },
    parent::{control, decorator},
    registry::NodeType,
    status::panic_message,
};

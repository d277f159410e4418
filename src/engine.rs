//! Ticks trees. It has no clock, no I/O and no thread: time and wake-ups are handed to it.

mod action;
mod blackboard;
mod build;
mod conditions;
mod context;
mod deadline;
mod event;
mod inputs;
mod log;
mod manifest;
mod node;
mod outline;
mod parent;
mod ports;
mod registry;
mod resources;
#[cfg_attr(
    not(feature = "ros"),
    allow(dead_code, reason = "only the node is restarted")
)]
mod restart;
mod saveable;
mod snapshot;
mod status;
mod streak;
mod tree;

pub use action::StatefulAction;
pub use blackboard::Key;
pub use context::Cx;
pub use deadline::Deadline;
pub use log::{LogLevel, LogLine};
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
pub use {
    action::stateful,
    blackboard::ScopeId,
    build::Build,
    event::{Event, GoalState, HaltCause},
    manifest::{Direction, Kind},
    node::Behavior,
    outline::{NodeId, NodeView, Outline},
    parent::{control, decorator},
    registry::NodeType,
};

#[cfg(feature = "ros")]
pub(crate) use resources::Wait;
pub(crate) use {
    blackboard::{Blackboard, Setter, Watch},
    build::{Binding, Bound, Format, Workshop, pointer},
    conditions::Conditions,
    context::TimeProbe,
    event::{GoalEnd, StoppingGoal},
    inputs::{Answer, Effect, Method, RunInput, Step, Written},
    manifest::{Guard, Manifest, Need, Origin},
    node::Faulty,
    outline::{Access, FieldLink, FieldNotes, KeyUse, NodeInfo, ScopeInfo},
    resources::{ActiveGoals, Resources, User},
    restart::{Omission, Restart},
    snapshot::Fields,
    status::panic_message,
};

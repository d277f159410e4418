//! What a proof lets a scripted leaf do, beyond ending with one of its runs.

use super::outputs::Outlet;
use crate::{
    engine::NodeId,
    ros::leaves::{Effects, LeafKind, Stage},
    value::Value,
};

/// What the real leaf behind a scripted one could do.
#[derive(Clone)]
pub(crate) struct Profile {
    pub kind: Option<LeafKind>,
    /// Of its server or topic, if that is known at load.
    pub name: Option<String>,
    /// Whether the messages that it is given are filled up to their installed type.
    pub is_typed: bool,
    /// Whether it works something out from TF or odometry, and so has an answer or fails.
    pub is_query: bool,
    pub outlets: Vec<Outlet>,
    /// None if only its own code knows.
    pub effects: Option<Effects>,
}

#[derive(Clone, Default)]
pub(crate) struct Latitude {
    /// Outputs that it may write at those stages, with any of those values.
    pub free: Vec<(Box<str>, Vec<Stage>, Vec<Value>)>,
    /// Outputs that a run may give and the leaf yet leave unwritten.
    pub unsure: Vec<(Box<str>, Stage)>,
    /// The leaves whose goals it cancels when it starts.
    pub stops: Vec<NodeId>,
    pub may_succeed_unanswered: bool,
}

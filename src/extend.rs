//! For those who build on the executor: node types that are made at run time, sets of nodes, and
//! observers. Nav2's nodes are written against this. [`Extensions`](crate::Extensions) runs them.

use std::error::Error;

use crate::{engine::Registry, ros::Ros};
pub use crate::{
    engine::{
        Behavior, Build, Direction, Event, GoalState, HaltCause, Handle, Key, Kind, NodeId,
        NodeType, NodeView, Outline, Port, ScopeId, control, decorator, stateful,
    },
    runtime::{Ending, Moment, Observer},
};

/// Nodes that belong together.
pub trait NodeSet: Send + Sync + 'static {
    /// Adds them. There is no `ros` under `btx`, where the nodes are only checked and simulated.
    fn register(
        &self,
        nodes: &mut Registry,
        ros: Option<&Ros>,
    ) -> Result<(), Box<dyn Error + Send + Sync>>;

    /// Whether the program around these nodes reads or writes that key of the main tree, so that
    /// `btx check` need not warn of it.
    fn shares_key(&self, _key: &str) -> bool {
        false
    }
}

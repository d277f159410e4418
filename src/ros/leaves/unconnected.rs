//! A ROS leaf in a program without a node. A simulation takes it apart, to script its other side.

use super::kind::{LeafKind, Protocol};
use super::mapping::{Ending, Mapping};
use crate::engine::{Behavior, Cx, Node, State, Stop, Tick};
use crate::state;

pub(crate) struct Unconnected {
    /// None for a named leaf that only works on its ports.
    pub kind: Option<LeafKind>,
    /// None if its type is not installed.
    pub protocol: Option<Protocol>,
    pub mapping: Box<dyn Mapping>,
    /// Whether it can do its job all the same: it has no endpoint, or it copes with silence.
    pub runs_offline: bool,
}

impl Behavior for Unconnected {
    state! { saved: mapping; settings: kind, protocol, runs_offline; }

    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        if !self.runs_offline {
            return Err(Stop::fault(
                "it needs a ROS node; run the tree with `bt_executor`, or script it with `btx sim`",
            ));
        }
        let ending = self.kind.map_or(Ending::Done, |_| Ending::Silent);
        self.mapping.start(cx)?;
        self.mapping
            .finish(ending, None, &"no message has come", cx)
    }
}

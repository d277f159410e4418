//! PersistentSequence.

use crate::{
    Control, Cx, InOut, Node, State, Status, Stop, Tick, extend::NodeType, nav2::Robot, ports,
    state,
};

ports! {
    /// A Sequence that keeps its place in a key, and so goes on from there after a halt.
    struct Place {
        /// The child to tick next, counted from 0.
        current_child_idx: InOut<i32>,
    }
}

pub fn node_type(_: &Robot) -> NodeType {
    NodeType::control("PersistentSequence", PersistentSequence)
}

struct PersistentSequence(Place);

impl Control for PersistentSequence {
    state! { settings: 0; }

    fn tick(&mut self, _: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        let port = self.0.current_child_idx;
        let first = usize::try_from(cx.get(port)?);
        let first = first.map_err(|_| Stop::fault("`current_child_idx` is negative"))?;
        let mut status = Status::Success;
        // Someone else may have moved the place away from a child that runs.
        for (index, child) in children.iter_mut().enumerate() {
            if index != first && child.state() == State::Running {
                child.reset(cx)?;
            }
        }
        for (index, child) in children.iter_mut().enumerate().skip(first) {
            match child.tick(cx)? {
                Status::Running => return Ok(Status::Running),
                Status::Failure => {
                    status = Status::Failure;
                    break;
                }
                Status::Success | Status::Skipped => cx.set(port, index as i32 + 1),
            }
        }
        Node::reset_all(children, cx)?;
        cx.set(port, 0);
        Ok(status)
    }
}

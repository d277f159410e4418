//! NonblockingSequence.

use crate::{Control, Cx, Node, State, Status, Tick, extend::NodeType, nav2::Robot, state};

pub fn node_type(_: &Robot) -> NodeType {
    NodeType::control("NonblockingSequence", NonblockingSequence)
        .described("Ticks every child each time, until one fails or all succeed in the same tick.")
}

struct NonblockingSequence(());

impl Control for NonblockingSequence {
    state! { settings: 0; }

    fn tick(&mut self, _: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        let mut status = Status::Success;
        for child in children.iter_mut() {
            match child.tick(cx)? {
                Status::Running => status = Status::Running,
                Status::Failure => {
                    status = Status::Failure;
                    break;
                }
                Status::Success | Status::Skipped => {}
            }
        }
        if status != Status::Running {
            Node::reset_all(children, cx)?;
        }
        Ok(status)
    }
}

//! WhileDoElse.

use crate::{
    engine::{Control, Cx, Node, NodeType, State, Status, Tick},
    state,
};

pub fn types() -> Vec<NodeType> {
    vec![
        NodeType::control("WhileDoElse", |()| WhileDoElse)
            .for_children(2..=3)
            .described("Runs its second child while the first succeeds, and else its third. The choice is made on every tick."),
    ]
}

struct WhileDoElse;

impl Control for WhileDoElse {
    state! {}

    fn tick(&mut self, _: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        let status = match children[0].tick(cx)? {
            Status::Success => switch_to(1, 2, children, cx)?,
            Status::Failure => switch_to(2, 1, children, cx)?,
            undecided => undecided,
        };
        if status != Status::Running {
            Node::reset_all(children, cx)?;
        }
        Ok(status)
    }
}

fn switch_to(chosen: usize, other: usize, children: &mut [Node], cx: &mut Cx) -> Tick {
    if let Some(other) = children.get_mut(other) {
        other.reset(cx)?;
    }
    children
        .get_mut(chosen)
        .map_or(Ok(Status::Failure), |child| child.tick(cx))
}

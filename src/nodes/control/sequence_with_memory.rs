//! SequenceWithMemory, and format 3's SequenceStar.

use crate::{
    engine::{Control, Cx, Node, NodeType, State, Status, Tick},
    nodes::only_in_format_3,
    state,
};

pub fn types() -> Vec<NodeType> {
    vec![
        NodeType::control("SequenceWithMemory", |()| WithMemory::default())
            .described("A Sequence that takes up at the child that failed or was halted. It returns RUNNING between children."),
        only_in_format_3(NodeType::control("SequenceStar", |()| WithMemory { is_star: true, ..WithMemory::default() }))
            .described("A Sequence that takes up at the child that failed, and starts over after a halt."),
    ]
}

#[derive(Default)]
struct WithMemory {
    next: usize,
    skipped: usize,
    is_star: bool,
}

impl Control for WithMemory {
    state! { saved: next, skipped; settings: is_star; }

    fn tick(&mut self, was: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        if was == State::Idle {
            self.skipped = 0;
        }
        let count = children.len();
        while let Some(child) = children.get_mut(self.next) {
            let is_fresh = child.state() == State::Idle;
            let status = child.tick(cx)?;
            match status {
                Status::Running => return Ok(status),
                Status::Failure => {
                    return Node::reset_all(&mut children[self.next..], cx).map(|()| status);
                }
                Status::Skipped => self.skipped += 1,
                Status::Success => {}
            }
            self.next += 1;
            if status == Status::Success && is_fresh && self.next < count && !self.is_star {
                return cx.yield_now();
            }
        }
        self.next = 0;
        Node::reset_all(children, cx)?;
        Ok(if std::mem::take(&mut self.skipped) == count {
            Status::Skipped
        } else {
            Status::Success
        })
    }

    fn rewind(&mut self) {
        if self.is_star {
            self.next = 0;
        }
    }
}

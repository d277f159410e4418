//! RoundRobin.

use crate::{
    engine::{Control, Cx, Node, NodeType, State, Status, Tick},
    nav2::Robot,
};

pub fn node_type(_: &Robot) -> NodeType {
    NodeType::control("RoundRobin", |()| RoundRobin::default()).described(
        "A Fallback that starts each time from the child after the one that last succeeded.",
    )
}

#[derive(Default)]
struct RoundRobin {
    cursor: usize,
    failures: usize,
}

impl Control for RoundRobin {
    fn tick(&mut self, _: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        let mut skips = 0;
        while self.failures + skips < children.len() {
            let status = children[self.cursor].tick(cx)?;
            match status {
                Status::Running => return Ok(status),
                Status::Failure => self.failures += 1,
                Status::Skipped => skips += 1,
                Status::Success => self.failures = 0,
            }
            self.cursor = (self.cursor + 1) % children.len();
            if status == Status::Success {
                Node::reset_all(children, cx)?;
                return Ok(status);
            }
        }
        self.rewind();
        Node::reset_all(children, cx)?;
        Ok(match skips == children.len() {
            true => Status::Skipped,
            false => Status::Failure,
        })
    }

    fn rewind(&mut self) {
        *self = Self::default();
    }
}

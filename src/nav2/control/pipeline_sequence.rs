//! PipelineSequence.

use crate::{
    engine::{Control, Cx, Node, NodeType, State, Status, Tick},
    nav2::Robot,
};

pub fn node_type(_: &Robot) -> NodeType {
    NodeType::control("PipelineSequence", |()| Pipeline::default())
        .described("A Sequence that keeps ticking its earlier children while a later one runs.")
}

#[derive(Default)]
struct Pipeline {
    /// The furthest child that has been RUNNING.
    furthest: usize,
}

impl Control for Pipeline {
    fn tick(&mut self, _: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        let mut result = Status::Skipped;
        for (index, child) in children.iter_mut().enumerate() {
            match child.tick(cx)? {
                Status::Running if index >= self.furthest => {
                    self.furthest = index;
                    return Ok(Status::Running);
                }
                Status::Running | Status::Success => result = Status::Success,
                Status::Skipped => {}
                Status::Failure => {
                    result = Status::Failure;
                    break;
                }
            }
        }
        self.rewind();
        Node::reset_all(children, cx)?;
        Ok(result)
    }

    fn rewind(&mut self) {
        self.furthest = 0;
    }
}

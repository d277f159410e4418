//! IfThenElse.

use crate::{
    engine::{Control, Cx, Node, NodeType, State, Status, Tick},
    state,
};

pub fn types() -> Vec<NodeType> {
    vec![
        NodeType::control("IfThenElse", |()| IfThenElse { branch: None })
            .for_children(2..=3)
            .described("Runs its second child if the first succeeds, and else its third. The choice is made once."),
    ]
}

struct IfThenElse {
    branch: Option<usize>,
}

impl Control for IfThenElse {
    state! { saved: branch; }

    fn tick(&mut self, _: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        let branch = match self.branch {
            Some(branch) => branch,
            None => match children[0].tick(cx)? {
                Status::Success => 1,
                Status::Failure => 2,
                undecided => return Ok(undecided),
            },
        };
        self.branch = Some(branch);
        let status = children
            .get_mut(branch)
            .map_or(Ok(Status::Failure), |child| child.tick(cx))?;
        if status != Status::Running {
            self.rewind();
            Node::reset_all(children, cx)?;
        }
        Ok(status)
    }

    fn rewind(&mut self) {
        self.branch = None;
    }
}

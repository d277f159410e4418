//! AlwaysSuccess and AlwaysFailure.

use crate::engine::{Kind, NodeType, Status};

pub fn types() -> Vec<NodeType> {
    vec![
        NodeType::instant("AlwaysSuccess", Kind::Action, |(), _| Ok(Status::Success))
            .stateless()
            .described("Succeeds."),
        NodeType::instant("AlwaysFailure", Kind::Action, |(), _| Ok(Status::Failure))
            .stateless()
            .described("Fails."),
    ]
}

//! ConcatenatePaths.

use crate::{
    engine::{Behavior, Cx, Kind, Node, NodeType, Optional, Out, State, Status, Tick},
    nav2::{
        Path, Robot,
        geometry::{frame_of, stamp_of},
        memory::Watched,
    },
    ports,
};

ports! {
    /// Joins two paths. It fails if both are empty.
    struct Parts {
        /// The first part.
        input_path1: Optional<Path>,
        /// The second part.
        input_path2: Optional<Path>,
        /// Both, under the first header that is not blank.
        output_path: Out<Path>,
    }
}

pub fn node_type(_: &Robot) -> NodeType {
    NodeType::with_ports("ConcatenatePaths", Kind::Action, |ports: Parts, _| {
        Ok(Box::new(ConcatenatePaths {
            first: Watched::new(ports.input_path1),
            second: Watched::new(ports.input_path2),
            output: ports.output_path,
            made: None,
        }))
    })
}

struct ConcatenatePaths {
    first: Watched<Path>,
    second: Watched<Path>,
    output: Out<Path>,
    made: Option<Path>,
}

impl Behavior for ConcatenatePaths {
    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        if self.first.refresh(cx)? | self.second.refresh(cx)? {
            self.made = None;
        }
        let (first, second) = (self.first.path(), self.second.path());
        if first.poses().is_empty() && second.poses().is_empty() {
            return cx.fail("both paths are empty");
        }
        let joined = self.made.get_or_insert_with(|| {
            let is_blank = (stamp_of(first.message()), frame_of(first.message())) == (0, "");
            let heading = if is_blank { second } else { first };
            heading.with_poses(first.poses().iter().chain(second.poses()).cloned())
        });
        cx.set(self.output, joined.clone());
        Ok(Status::Success)
    }
}

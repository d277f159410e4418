//! ConcatenatePaths.

use crate::{
    Cx, Node, Optional, Out, State, Status, Tick,
    extend::{Behavior, Kind, NodeType},
    nav2::{
        Path, Robot,
        geometry::{frame_of, stamp_of},
        memory::Watched,
    },
    ports, state,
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
    state! { saved: first, second; settings: output; caches: made; }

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

#[cfg(test)]
mod tests {
    use crate::nav2::{Path, geometry::frame_of, testing::*};

    #[test]
    fn it_joins_what_there_is_under_the_first_header() {
        let mut rig = Rig::new(
            r#"<ConcatenatePaths input_path1="{a}" input_path2="{b}" output_path="{out}"/>"#,
        );
        assert_eq!(rig.tick(), "FAILURE");
        let mut joined_with = |key, path: &str| {
            assert_eq!(rig.set(key, path.to_owned()).tick(), "SUCCESS");
            let joined: Path = rig.get("out");
            (frame_of(joined.message()).to_owned(), xs(joined.poses()))
        };
        assert_eq!(
            joined_with("b", "0;room;0;;2;0;0;0;0;0;1"),
            ("room".into(), vec![2.0])
        );
        assert_eq!(
            joined_with("a", "0;map;0;;1;0;0;0;0;0;1"),
            ("map".into(), vec![1.0, 2.0])
        );
    }
}

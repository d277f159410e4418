//! GetPoseFromPath.

use crate::{
    Cx, In, Node, Optional, Out, State, Status, Tick,
    extend::{Behavior, Kind, NodeType},
    nav2::{
        Path, PoseStamped, Robot,
        geometry::{Pose, frame_of, stamp_of},
        memory::Watched,
    },
    ports, state,
};

ports! {
    /// Gives one pose of a path.
    struct Pick {
        /// The path.
        path: Optional<Path>,
        /// Which pose: 0 is the first and -1 the last.
        index: In<i32> = 0,
        /// That pose, in the path's frame if it names none.
        pose: Out<PoseStamped>,
    }
}

pub fn node_type(_: &Robot) -> NodeType {
    NodeType::with_ports("GetPoseFromPath", Kind::Action, |ports: Pick, _| {
        Ok(Box::new(GetPoseFromPath {
            ports,
            path: Watched::new(ports.path),
            made: None,
        }))
    })
}

struct GetPoseFromPath {
    ports: Pick,
    path: Watched<Path>,
    /// The last result, and the index that it is for.
    made: Option<(i32, PoseStamped)>,
}

impl Behavior for GetPoseFromPath {
    state! { saved: path; settings: ports; caches: made; }

    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        let index = cx.get(self.ports.index)?;
        let has_changed = self.path.refresh(cx)?;
        self.made.take_if(|(old, _)| has_changed || *old != index);
        let path = self.path.path();
        let count = path.poses().len();
        let place = (if index < 0 { count } else { 0 }).checked_add_signed(index as isize);
        let Some(pose) = place.and_then(|place| path.poses().get(place)) else {
            return cx.fail(format_args!("a path of {count} poses has no pose {index}"));
        };
        let (_, pose) = self.made.get_or_insert_with(|| {
            let frame = match frame_of(pose) {
                "" => frame_of(path.message()),
                own => own,
            };
            (
                index,
                PoseStamped::new(stamp_of(pose), frame, Pose::of(pose)),
            )
        });
        cx.set(self.ports.pose, pose.clone());
        Ok(Status::Success)
    }
}

#[cfg(test)]
mod tests {
    use crate::nav2::{PoseStamped, testing::*};

    #[test]
    fn an_index_counts_from_either_end() {
        let mut rig = Rig::new(
            r#"<GetPoseFromPath path="0;map; 0;;1;0;0;0;0;0;1; 0;room;2;0;0;0;0;0;1" index="{i}" pose="{pose}"/>"#,
        );
        for (index, frame, x) in [(0, "map", 1.0), (-1, "room", 2.0), (-2, "map", 1.0)] {
            assert_eq!(rig.set("i", index).tick(), "SUCCESS");
            let pose: PoseStamped = rig.get("pose");
            assert_eq!((pose.frame(), pose.pose.position.x), (frame, x));
        }
        for index in [2, -3, i32::MIN] {
            assert_eq!(rig.set("i", index).tick(), "FAILURE");
        }
    }
}

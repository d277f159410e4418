//! TruncatePath.

use transforms::geometry::Quaternion;

use crate::{
    Cx, In, Node, Optional, Out, State, Status, Tick,
    extend::{Behavior, Kind, NodeType},
    nav2::{
        Path, Robot,
        geometry::{Pose, with},
        memory::Watched,
    },
    ports, state,
};

ports! {
    /// Ends a path short of its goal, facing it.
    struct Cut {
        /// The whole path.
        input_path: Optional<Path>,
        /// Metres to stay away from its end.
        distance: In<f64> = 1.0,
        /// The shortened path.
        output_path: Out<Path>,
    }
}

pub fn node_type(_: &Robot) -> NodeType {
    NodeType::with_ports("TruncatePath", Kind::Action, |ports: Cut, _| {
        Ok(Box::new(TruncatePath {
            ports,
            input: Watched::new(ports.input_path),
            made: None,
        }))
    })
}

struct TruncatePath {
    ports: Cut,
    input: Watched<Path>,
    /// The last result, and the distance that it is for.
    made: Option<(f64, Path)>,
}

impl Behavior for TruncatePath {
    state! { saved: input; settings: ports; caches: made; }

    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        let distance = cx.get(self.ports.distance)?;
        let has_changed = self.input.refresh(cx)?;
        self.made
            .take_if(|(old, _)| has_changed || *old != distance);
        let make = || (distance, truncated(self.input.path(), distance));
        cx.set(
            self.ports.output_path,
            self.made.get_or_insert_with(make).1.clone(),
        );
        Ok(Status::Success)
    }
}

fn truncated(path: &Path, distance: f64) -> Path {
    let poses = path.poses();
    let Some(goal) = poses.last().map(Pose::of) else {
        return path.clone();
    };
    let mut last = poses.len() - 1;
    while last > 1 && Pose::of(&poses[last]).distance(&goal) < distance {
        last -= 1;
    }
    let mut end = Pose::of(&poses[last]);
    let way = goal.position - end.position;
    let heading = way.y.atan2(way.x);
    let (sin, cos) = if heading.is_nan() { 0.0 } else { heading / 2.0 }.sin_cos();
    end.orientation = Quaternion::from_wxyz(cos, 0.0, 0.0, sin);
    let end = with(&poses[last], "pose", end.message());
    path.with_poses(poses[..last].iter().cloned().chain([end]))
}

#[cfg(test)]
mod tests {
    use crate::nav2::{Path, geometry::Pose, testing::*};

    fn truncated(input: Path, distance: f64) -> Path {
        let mut rig =
            Rig::new(r#"<TruncatePath input_path="{in}" distance="{d}" output_path="{out}"/>"#);
        assert_eq!(rig.set("d", 0.5).ticks(1), "SUCCESS");
        assert_eq!(rig.set("in", input).ticks(1), "SUCCESS");
        assert_eq!(rig.set("d", distance).tick(), "SUCCESS");
        rig.get("out")
    }

    #[test]
    fn the_path_ends_at_the_distance_and_faces_the_goal() {
        let short = truncated(path((0..=5).map(|y| (7.0, y.into()))), 2.0);
        let end = Pose::of(short.poses().last().unwrap());
        assert_eq!((short.poses().len(), end.position.y), (4, 3.0));
        let ahead =
            (end.orientation).rotate_vector(transforms::geometry::Vector3::new(1.0, 0.0, 0.0));
        assert!(
            [ahead.x, ahead.y - 1.0, ahead.z]
                .iter()
                .all(|gap| gap.abs() <= 1e-9)
        );
    }

    #[test]
    fn two_poses_always_remain() {
        assert_eq!(xs(truncated(line(0..=5), 99.0).poses()), [0.0, 1.0]);
        assert_eq!(xs(truncated(line(3..=3), 99.0).poses()), [3.0]);
        assert_eq!(truncated(path([]), 1.0).poses(), []);
    }
}

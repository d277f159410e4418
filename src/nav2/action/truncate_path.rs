//! TruncatePath.

use glam::DQuat;

use crate::{
    engine::{Behavior, Cx, In, Kind, Node, NodeType, Optional, Out, State, Status, Tick},
    nav2::{
        Path, Robot,
        geometry::{Pose, with},
        memory::Watched,
    },
    ports,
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
    let way = goal.point() - end.point();
    let heading = way.y.atan2(way.x);
    end.orientation = DQuat::from_rotation_z(if heading.is_nan() { 0.0 } else { heading });
    let end = with(&poses[last], "pose", end.message());
    path.with_poses(poses[..last].iter().cloned().chain([end]))
}

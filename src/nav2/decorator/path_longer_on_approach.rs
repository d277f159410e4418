//! PathLongerOnApproach.

use crate::{
    engine::{Cx, Decorator, In, Kind, Node, NodeType, Optional, State, Status, Tick},
    nav2::{
        Path, Robot,
        geometry::Pose,
        memory::{Watched, lasting},
    },
    ports,
};

ports! {
    /// Runs its child when a short path is replaced by a long detour to the same pose, and else succeeds.
    struct Detour {
        /// The planned path.
        path: Optional<Path>,
        /// Metres below which a path counts as short.
        prox_len: In<f64> = 3.0,
        /// How many times as long a detour is.
        length_factor: In<f64> = 2.0,
    }
}

pub fn node_type(_: &Robot) -> NodeType {
    NodeType::with_ports(
        "PathLongerOnApproach",
        Kind::Decorator,
        |ports: Detour, _| {
            Ok(lasting(OnDetour {
                ports,
                planned: Watched::new(ports.path),
                accepted: None,
            }))
        },
    )
}

struct OnDetour {
    ports: Detour,
    planned: Watched<Path>,
    accepted: Option<Path>,
}

impl Decorator for OnDetour {
    fn tick(&mut self, _: State, child: &mut Node, cx: &mut Cx) -> Tick {
        self.planned.refresh(cx)?;
        let new = self.planned.path();
        let (near, factor) = (
            cx.get(self.ports.prox_len)?,
            cx.get(self.ports.length_factor)?,
        );
        let end = |path: &Path| path.poses().last().map(Pose::of);
        let is_detour = self.accepted.as_ref().is_some_and(|old| {
            old.poses().len() != new.poses().len()
                && end(old) == end(new)
                && old.length() < near
                && new.length() > factor * old.length()
        });
        let status = match is_detour {
            true => child.tick(cx)?,
            false => child.reset(cx).map(|()| Status::Success)?,
        };
        if status.is_done() {
            self.accepted = Some(new.clone());
        }
        Ok(status)
    }

    fn rewind(&mut self) {
        self.accepted = None;
    }
}

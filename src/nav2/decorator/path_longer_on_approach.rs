//! PathLongerOnApproach.

use crate::{
    Cx, Decorator, In, Node, Optional, State, Status, Tick,
    extend::{Kind, NodeType},
    nav2::{
        Path, Robot,
        geometry::Pose,
        memory::{Watched, lasting},
    },
    ports, state,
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
    state! { saved: planned, accepted; settings: ports; }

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

#[cfg(test)]
mod tests {
    use crate::nav2::{Path, testing::*};

    fn after(old: Path, a: &str) -> Rig {
        let mut rig = Rig::kept(&format!(
            r#"<PathLongerOnApproach path="{{path}}"><a gives="{a}"/></PathLongerOnApproach>"#
        ));
        assert_eq!(rig.tick(), "+");
        assert_eq!(rig.set("path", old).tick(), "+");
        rig
    }

    #[test]
    fn a_detour_near_the_goal_runs_the_child_once() {
        assert_eq!(
            after(line(8..=10), "RS").set("path", line(5..=10)).ticks(3),
            "a|a+|+"
        );
    }

    #[test]
    fn other_new_paths_do_not() {
        let (not_twice_as_long, elsewhere, far) = (line(6..=10), line(0..=11), line(7..=10));
        for (old, new) in [
            (line(8..=10), not_twice_as_long),
            (line(8..=10), elsewhere),
            (far, line(0..=10)),
        ] {
            assert_eq!(after(old, "R").set("path", new).tick(), "+");
        }
        assert_eq!(
            after(line(8..=10), "R")
                .end_run()
                .set("path", line(0..=10))
                .tick(),
            "+"
        );
    }

    #[test]
    fn the_child_is_halted_when_the_way_clears() {
        let mut rig = after(line(8..=10), "R");
        assert_eq!(rig.set("path", line(5..=10)).tick(), "a");
        assert_eq!(rig.set("path", line(8..=10)).tick(), "A+");
    }
}

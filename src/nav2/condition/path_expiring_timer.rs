//! PathExpiringTimer.

use crate::{
    Cx, Deadline, In, Node, Optional, State, Tick,
    extend::{Behavior, Kind, NodeType},
    nav2::{
        Path, Robot,
        memory::{Watched, span},
    },
    ports, state,
};

ports! {
    /// Succeeds once each time a path has stayed the same for a period.
    struct Lifetime {
        /// The period.
        seconds: In<f64> = 1.0,
        /// The path to watch.
        path: Optional<Path>,
    }
}

pub fn node_type(_: &Robot) -> NodeType {
    NodeType::with_ports(
        "PathExpiringTimer",
        Kind::Condition,
        |ports: Lifetime, _| {
            Ok(Box::new(PathTimer {
                seconds: ports.seconds,
                path: Watched::new(ports.path),
                due: Deadline::default(),
            }))
        },
    )
}

struct PathTimer {
    seconds: In<f64>,
    path: Watched<Path>,
    due: Deadline,
}

impl Behavior for PathTimer {
    state! { saved: path, due; settings: seconds; }

    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        let restarted = Deadline::after(span(cx.get(self.seconds)?), cx);
        if self.path.refresh(cx)? && self.due.is_set() {
            self.due = restarted;
        }
        let has_expired = self.due.has_passed(cx);
        if has_expired || !self.due.is_set() {
            self.due = restarted;
        }
        Ok(has_expired.into())
    }

    fn rewind(&mut self) {
        self.due.clear();
    }
}

#[cfg(test)]
mod tests {
    use crate::nav2::testing::*;

    #[test]
    fn a_new_path_an_expiry_and_a_new_run_each_restart_it() {
        let mut rig = Rig::kept(
            r#"<ForceFailure><Sequence><PathExpiringTimer path="{path}"/><a gives="S"/></Sequence></ForceFailure>"#,
        );
        assert_eq!(rig.ticks_at(&[0, 999, 1000, 1500]), "-|-|a-|-");
        assert_eq!(rig.set("path", line(0..=1)).ticks_at(&[2000, 2999]), "-|-");
        assert_eq!(rig.set("path", line(0..=1)).ticks_at(&[3000]), "a-");
        assert_eq!(rig.end_run().ticks_at(&[9000, 10_000]), "-|a-");
    }
}

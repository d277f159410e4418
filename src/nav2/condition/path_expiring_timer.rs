//! PathExpiringTimer.

use std::time::Duration;

use crate::{
    engine::{Behavior, Cx, In, Kind, Node, NodeType, Optional, State, Tick},
    nav2::{
        Path, Robot,
        memory::{Watched, after},
    },
    ports,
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
                due: None,
            }))
        },
    )
}

struct PathTimer {
    seconds: In<f64>,
    path: Watched<Path>,
    due: Option<Duration>,
}

impl Behavior for PathTimer {
    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        let restarted = after(cx.now(), cx.get(self.seconds)?);
        if self.path.refresh(cx)? {
            self.due = self.due.and(Some(restarted));
        }
        let has_expired = self.due.is_some_and(|due| cx.now() >= due);
        if has_expired || self.due.is_none() {
            self.due = Some(restarted);
        }
        Ok(has_expired.into())
    }

    fn rewind(&mut self) {
        self.due = None;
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

//! RateController.

use std::time::Duration;

use crate::{
    Cx, Deadline, Decorator, In, Node, State, Status, Tick,
    extend::NodeType,
    nav2::{Robot, memory::span},
    ports, state,
};

ports! {
    /// Runs its child at once, and again a period after each success. In between it is RUNNING.
    struct Rate {
        /// Runs per second; 0 runs the child once.
        hz: In<f64> = 10.0,
    }
}

pub fn node_type(_: &Robot) -> NodeType {
    NodeType::decorator("RateController", |ports| RateController {
        ports,
        period: Duration::ZERO,
        due: Deadline::default(),
    })
}

struct RateController {
    ports: Rate,
    period: Duration,
    due: Deadline,
}

impl Decorator for RateController {
    state! { saved: period, due; settings: ports; }

    fn tick(&mut self, was: State, child: &mut Node, cx: &mut Cx) -> Tick {
        if was == State::Idle || !self.due.is_set() {
            self.period = span(1.0 / cx.get(self.ports.hz)?);
            self.due = Deadline::after(self.period, cx);
        } else if child.state() != State::Running && !self.due.has_passed(cx) {
            self.due.wake(cx);
            return Ok(Status::Running);
        }
        let status = child.tick(cx)?;
        if status == Status::Success {
            self.due = Deadline::after(self.period, cx);
        }
        Ok(status)
    }

    fn rewind(&mut self) {
        self.due.clear();
    }
}

#[cfg(test)]
mod tests {
    use crate::nav2::testing::Rig;

    fn at_rate(hz: &str, a: &str) -> Rig {
        Rig::kept(&format!(
            r#"<RateController hz="{hz}"><a gives="{a}"/></RateController>"#
        ))
    }

    #[test]
    fn the_period_counts_from_the_childs_success() {
        let mut rig = at_rate("2", "RS");
        assert_eq!(rig.ticks_at(&[0, 100, 599, 600, 700]), "a|a+||a+|");
        assert_eq!(rig.tree.next_deadline().unwrap().as_millis(), 1100);
        assert_eq!(rig.end_run().tick(), "a+");
    }

    #[test]
    fn a_failure_does_not_restart_the_period() {
        assert_eq!(
            at_rate("1", "SFS").ticks_at(&[0, 1000, 1001, 1002]),
            "a+|a-|a+|"
        );
    }

    #[test]
    fn no_rate_means_once() {
        for hz in ["0.0", "1e-300"] {
            assert_eq!(at_rate(hz, "S").ticks_at(&[0, u64::MAX]), "a+|");
        }
    }
}

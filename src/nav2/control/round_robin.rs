//! RoundRobin.

use crate::{
    Control, Cx, Node, Optional, State, Status, Tick, extend::NodeType, nav2::Robot, ports, state,
};

ports! {
    /// A Fallback that starts each time from the child after the one that last succeeded.
    struct Turns {
        /// Whether the first child follows the last. If not, the end of the last is a failure.
        wrap_around: Optional<bool> = false,
    }
}

pub fn node_type(_: &Robot) -> NodeType {
    NodeType::control("RoundRobin", |ports| RoundRobin {
        ports,
        cursor: 0,
        failures: 0,
    })
}

struct RoundRobin {
    ports: Turns,
    cursor: usize,
    failures: usize,
}

impl Control for RoundRobin {
    state! { saved: cursor, failures; settings: ports; }

    fn tick(&mut self, _: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        // Where there is no such port, it always does.
        let wraps = cx.get(self.ports.wrap_around)?.unwrap_or(true);
        let mut skips = 0;
        while self.failures + skips < children.len() {
            let status = children[self.cursor].tick(cx)?;
            match status {
                Status::Running => return Ok(status),
                Status::Failure => self.failures += 1,
                Status::Skipped => skips += 1,
                Status::Success => self.failures = 0,
            }
            self.cursor = (self.cursor + 1) % children.len();
            if self.cursor == 0 && !wraps {
                break;
            }
            if status == Status::Success {
                Node::reset_all(children, cx)?;
                return Ok(status);
            }
        }
        self.rewind();
        Node::reset_all(children, cx)?;
        Ok(match skips == children.len() {
            true => Status::Skipped,
            false => Status::Failure,
        })
    }

    fn rewind(&mut self) {
        (self.cursor, self.failures) = (0, 0);
    }
}

#[cfg(test)]
mod tests {
    use crate::nav2::testing::Rig;

    fn robin(a: &str, b: &str, c: &str) -> Rig {
        Rig::new(&format!(
            r#"<RoundRobin><a gives="{a}"/><b gives="{b}"/><c gives="{c}"/></RoundRobin>"#
        ))
    }

    #[test]
    fn each_turn_starts_after_the_last_success_until_the_run_ends() {
        let mut rig = robin("S", "RF", "S");
        assert_eq!(rig.ticks(4), "a SUCCESS|b|bc SUCCESS|a SUCCESS");
        assert_eq!(rig.end_run().tick(), "a SUCCESS");
    }

    #[test]
    fn it_fails_once_all_have_and_then_starts_from_the_first() {
        assert_eq!(
            robin("SF", "F", "RF").ticks(4),
            "a SUCCESS|bc|ca FAILURE|abc FAILURE"
        );
        assert_eq!(robin("K", "KF", "K").ticks(2), "abc SKIPPED|abc FAILURE");
    }
}

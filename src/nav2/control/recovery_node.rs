//! RecoveryNode.

use crate::{
    Control, Cx, In, Node, State, Status, Stop, Tick, extend::NodeType, nav2::Robot, ports, state,
};

ports! {
    /// Runs its first child. After each failure it runs the second, and tries again if that succeeds.
    struct Retries {
        /// How often to recover before giving up.
        number_of_retries: In<i32> = 1,
    }
}

pub fn node_type(_: &Robot) -> NodeType {
    NodeType::control("RecoveryNode", |ports| Recovery {
        ports,
        retries: 0,
        is_recovering: false,
    })
    .for_children(2..=2)
}

struct Recovery {
    ports: Retries,
    retries: i32,
    is_recovering: bool,
}

impl Control for Recovery {
    state! { saved: retries, is_recovering; settings: ports; }

    fn tick(&mut self, _: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        let limit = cx.get(self.ports.number_of_retries)?;
        let [main, recovery] = children else {
            return Err(Stop::fault("it needs exactly two children"));
        };
        let result = loop {
            if self.retries > limit {
                break Status::Failure;
            }
            if !self.is_recovering {
                match main.tick(cx)? {
                    Status::Running => return Ok(Status::Running),
                    Status::Failure if self.retries < limit => main.reset(cx)?,
                    verdict => break verdict,
                }
                self.is_recovering = true;
            }
            let status = recovery.tick(cx)?;
            if status == Status::Running {
                return Ok(status);
            }
            recovery.reset(cx)?;
            self.is_recovering = false;
            match status {
                Status::Success => self.retries = self.retries.saturating_add(1),
                // A recovery that was passed over uses up no retry, and gives none back.
                Status::Skipped => return Ok(Status::Failure),
                _ => break Status::Failure,
            }
            if !cx.may_cycle() {
                return cx.yield_now();
            }
        };
        self.rewind();
        Node::reset_all(children, cx)?;
        Ok(result)
    }

    fn rewind(&mut self) {
        (self.retries, self.is_recovering) = (0, false);
    }
}

#[cfg(test)]
mod tests {
    use crate::nav2::testing::Rig;

    fn recovery(retries: i32, a: &str, b: &str) -> Rig {
        Rig::new(&format!(
            r#"<RecoveryNode number_of_retries="{retries}"><a gives="{a}"/><b gives="{b}"/></RecoveryNode>"#
        ))
    }

    #[test]
    fn n_retries_are_n_plus_one_attempts_each_time() {
        assert_eq!(
            recovery(2, "F", "S").ticks(2),
            "ababa FAILURE|ababa FAILURE"
        );
        assert_eq!(recovery(0, "F", "S").tick(), "a FAILURE");
        assert_eq!(recovery(-1, "S", "S").tick(), "FAILURE");
    }

    #[test]
    fn a_running_recovery_is_resumed_and_its_success_retries_in_the_same_tick() {
        assert_eq!(recovery(1, "RFS", "RS").ticks(3), "a|ab|ba SUCCESS");
    }

    #[test]
    fn a_recovery_that_fails_or_is_skipped_ends_it() {
        assert_eq!(recovery(5, "F", "F").tick(), "ab FAILURE");
        assert_eq!(recovery(2, "F", "SKS").ticks(2), "abab FAILURE|aba FAILURE");
        assert_eq!(recovery(5, "K", "S").tick(), "a SKIPPED");
    }

    #[test]
    fn endless_retries_do_not_hold_the_tick() {
        assert_eq!(
            recovery(i32::MAX, "F", "S").status(),
            crate::Status::Running
        );
    }

    #[test]
    fn a_third_child_is_a_fault() {
        let mut rig = Rig::new(&format!(
            "<RecoveryNode>{}</RecoveryNode>",
            "<AlwaysSuccess/>".repeat(3)
        ));
        assert!(rig.tree.tick(Default::default()).is_err());
    }
}

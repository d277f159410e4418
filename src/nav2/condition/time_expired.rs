//! TimeExpired.

use crate::{
    Cx, Deadline, In, Node, State, Streak, Tick,
    extend::{Behavior, Kind, NodeType},
    nav2::{Robot, memory::span},
    ports, state,
};

ports! {
    /// Succeeds once each time a period has passed while it is being ticked.
    struct Period {
        /// The period.
        seconds: In<f64> = 1.0,
    }
}

pub fn node_type(_: &Robot) -> NodeType {
    NodeType::with_ports("TimeExpired", Kind::Condition, |ports, _| {
        Ok(Box::new(TimeExpired {
            ports,
            streak: Streak::default(),
            due: Deadline::default(),
        }))
    })
}

struct TimeExpired {
    ports: Period,
    streak: Streak,
    due: Deadline,
}

impl Behavior for TimeExpired {
    state! { saved: streak, due; settings: ports; }

    fn tick(&mut self, was: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        let continues = self.streak.continues(was, cx);
        let has_expired = continues && self.due.has_passed(cx);
        if has_expired || !continues {
            self.due = Deadline::after(span(cx.get(self.ports.seconds)?), cx);
        }
        Ok(has_expired.into())
    }

    fn rewind(&mut self) {
        self.streak.end();
        self.due.clear();
    }
}

#[cfg(test)]
mod tests {
    use crate::nav2::testing::Rig;

    #[test]
    fn it_succeeds_once_in_each_period() {
        let mut rig = Rig::kept(r#"<TimeExpired seconds="2"/>"#);
        assert_eq!(rig.ticks_at(&[500, 2499, 2600, 4599, 4600]), "-|-|+|-|+");
    }

    #[test]
    fn as_a_guard_it_counts_from_each_entry() {
        let mut rig = Rig::new(
            r#"<Sequence><b gives="SRS"/>
                 <ReactiveFallback><TimeExpired/><a gives="R"/></ReactiveFallback>
               </Sequence>"#,
        );
        assert_eq!(rig.ticks_at(&[0, 999, 1000]), "ba|a|A SUCCESS");
        assert_eq!(rig.ticks_at(&[2000, 9000, 10_000]), "b|ba|A SUCCESS");
    }
}

//! SingleTrigger.

use crate::{Cx, Decorator, Node, State, Tick, extend::NodeType, nav2::Robot, state};

pub fn node_type(_: &Robot) -> NodeType {
    NodeType::decorator("SingleTrigger", |()| SingleTrigger)
        .described("Runs its child to the end once, and then fails until it is reset.")
}

struct SingleTrigger;

impl Decorator for SingleTrigger {
    state! {}

    fn tick(&mut self, was: State, child: &mut Node, cx: &mut Cx) -> Tick {
        match was.is_done() {
            true => cx.fail_because("its child has run already"),
            false => child.tick(cx),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::nav2::testing::Rig;

    #[test]
    fn the_child_runs_once_until_a_reset() {
        let mut rig = Rig::kept(r#"<SingleTrigger><a gives="RS"/></SingleTrigger>"#);
        assert_eq!(rig.ticks(4), "a|a+|-|-");
        assert_eq!(rig.end_run().ticks(2), "a+|-");
    }
}

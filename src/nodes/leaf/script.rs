//! Script and ScriptCondition.

use crate::{
    engine::{Behavior, Cx, Kind, Manifest, Node, NodeType, State, Status, Tick},
    nodes::code::Code,
    state,
};

pub fn types() -> Vec<NodeType> {
    let manifest = |id, kind| Manifest::new(id, kind, vec![Code::port("code", "The script.")]);
    vec![
        NodeType::new(manifest("Script", Kind::Action), |build| {
            if Code::warn_if_empty("code", build) {
                return Ok(Box::new(Nothing));
            }
            Ok(Box::new(Run(Code::new("code", build)?)))
        })
        .described("Runs a script and succeeds."),
        NodeType::new(manifest("ScriptCondition", Kind::Condition), |build| {
            if Code::warn_if_empty("code", build) {
                return Ok(Code::nothing_to_test());
            }
            Ok(Box::new(Test(Code::new("code", build)?)))
        })
        .described("Succeeds if a script's last value is true."),
    ]
}

struct Run(Code);

impl Behavior for Run {
    state! { settings: 0; }

    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        self.0.run(cx).map(|()| Status::Success)
    }
}

struct Nothing;

impl Behavior for Nothing {
    state! {}

    fn tick(&mut self, _: State, _: &mut [Node], _: &mut Cx) -> Tick {
        Ok(Status::Success)
    }
}

struct Test(Code);

impl Behavior for Test {
    state! { settings: 0; }

    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        match self.0.test(cx)? {
            true => Ok(Status::Success),
            false => cx.fail_because("its script is false"),
        }
    }
}

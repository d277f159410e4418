//! Switch2 to Switch6.

use std::sync::Arc;

use crate::{
    engine::{
        Control, Cx, Direction, Format, Key, Kind, Manifest, Node, NodeType, Port, State, Status,
        Tick, control,
    },
    state,
    value::{Value, text},
};

const CASES: [&str; 6] = ["case_1", "case_2", "case_3", "case_4", "case_5", "case_6"];

pub fn types() -> Vec<NodeType> {
    (2..=CASES.len())
        .map(|count| switch(&CASES[..count]))
        .collect()
}

fn switch(cases: &'static [&'static str]) -> NodeType {
    let port =
        |name, description| Port::new::<Arc<str>>(name, Direction::Input).described(description);
    let mut ports = vec![port("variable", "What to compare with the cases.")];
    ports.extend(
        cases
            .iter()
            .map(|&case| port(case, "The value that picks the child of this number.")),
    );
    let manifest = Manifest::new(format!("Switch{}", cases.len()), Kind::Control, ports);
    NodeType::new(manifest, move |build| {
        let cases = cases.iter().map(|case| build.port(case)).collect();
        Ok(control(Switch {
            variable: build.port("variable"),
            cases,
            is_by_text: build.format == Format::Three,
            running: None,
        }))
    })
    .for_children(cases.len() + 1..=cases.len() + 1)
    .described("Runs the child of the first case that equals `variable`, or else its last child.")
}

struct Switch {
    variable: Key,
    cases: Box<[Key]>,
    /// Format 3 tells `1` from `1.0`.
    is_by_text: bool,
    running: Option<usize>,
}

impl Control for Switch {
    state! { saved: running; settings: variable, cases, is_by_text; }

    fn tick(&mut self, _: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        let matching = cx.value(self.variable).and_then(|variable| {
            self.cases.iter().position(|&case| {
                cx.value(case).is_some_and(|case| match (variable, case) {
                    (Value::Text(a), Value::Text(b)) if self.is_by_text => a == b,
                    _ => matches(variable, case, cx),
                })
            })
        });
        let chosen = matching.unwrap_or(self.cases.len());
        if let Some(other) = self.running.filter(|&running| running != chosen) {
            children[other].reset(cx)?;
        }
        let status = children[chosen].tick(cx)?;
        self.running = (status == Status::Running).then_some(chosen);
        if status.is_done() {
            Node::reset_all(children, cx)?;
        }
        Ok(status)
    }

    fn rewind(&mut self) {
        self.running = None;
    }
}

fn matches(variable: &Value, case: &Value, cx: &Cx) -> bool {
    let number = |value: &Value| match value {
        Value::Text(text) => text::whole_real(text).or_else(|| cx.blackboard().enum_value(text)),
        // BehaviorTree.CPP compares the printed form, which has six decimals.
        Value::Real(real) if real.abs() < 1e9 => Some((real * 1e6).round() / 1e6),
        Value::Real(real) => Some(*real),
        other => other.as_integer().map(|whole| whole as f64),
    };
    let is_close = |a: f64, b: f64| a == b || (a - b).abs() <= text::TOLERANCE;
    variable == case
        || number(variable).is_some_and(|a| number(case).is_some_and(|b| is_close(a, b)))
}

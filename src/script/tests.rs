use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

mod computing;

/// Variables without types: the assignment rules belong to the blackboard.
#[derive(Default)]
struct Table(Vec<(String, Option<Value>)>);

impl Table {
    fn with(json: &str) -> Self {
        let fields: serde_json::Map<_, _> = serde_json::from_str(json).unwrap();
        Self(
            fields
                .into_iter()
                .map(|(name, v)| (name, serde_json::from_value(v).ok()))
                .collect(),
        )
    }

    fn parse(&mut self, text: &str, dialect: Dialect) -> Result<Script, SyntaxError> {
        Script::parse(text, dialect, &mut |name| {
            let known = self.0.iter().position(|(known, _)| known == name);
            Variable(known.unwrap_or_else(|| {
                self.0.push((name.into(), None));
                self.0.len() - 1
            }) as u32)
        })
    }

    fn evaluate(&mut self, text: &str) -> Result<Value, String> {
        self.parse(text, Dialect::LeafFile).unwrap().evaluate(self)
    }
}

impl Environment for Table {
    fn value(&self, variable: Variable) -> Option<&Value> {
        self.0[variable.0 as usize].1.as_ref()
    }
    fn exists(&self, variable: Variable) -> bool {
        self.value(variable).is_some()
    }
    fn name(&self, variable: Variable) -> &str {
        &self.0[variable.0 as usize].0
    }
    fn enum_value(&self, _: &str) -> Option<f64> {
        None
    }
    fn now(&self) -> f64 {
        12.5
    }
    fn create(&mut self, _: Variable) {}
    fn assign(
        &mut self,
        variable: Variable,
        value: Value,
        _: Option<Variable>,
    ) -> Result<(), String> {
        self.0[variable.0 as usize].1 = Some(value);
        Ok(())
    }
    fn replace_number(&mut self, variable: Variable, number: f64) -> bool {
        self.assign(variable, Value::Real(number), None).is_ok()
    }
}

#[test]
fn scripts_read_fields_and_items_of_messages() {
    let mut table = Table::with(r#"{"path": {"frame": "map", "poses": [{"x": 1}, {"x": 2.5}]}}"#);
    assert_eq!(table.evaluate("path.poses[-1].x > 2"), Ok(Value::Real(1.0)));
    assert_eq!(
        table.evaluate("path.frame..path.poses[0].x"),
        Ok("map1".into())
    );
    assert!(
        table
            .evaluate("path.pose")
            .unwrap_err()
            .contains("did you mean `poses`?")
    );
}

#[test]
fn a_blank_before_the_bracket_makes_a_call_only_in_leaf_files() {
    let mut table = Table::with(r#"{"codes": [100, 104], "x": -2}"#);
    for text in [
        "abs (x) == 2",
        "has(x) && !has(y) && !has(x.z)",
        "len(codes) == 2",
    ] {
        assert_eq!(table.evaluate(text), Ok(Value::Real(1.0)), "{text}");
    }
    for text in [
        "contains(codes, 104.0)",
        "contains('1;2', 2)",
        "min(x, 0) < max(x, 0)",
    ] {
        assert_eq!(table.evaluate(text), Ok(Value::Real(1.0)), "{text}");
    }
    let two_statements = table.parse("x (7)", Dialect::Tree).unwrap();
    assert_eq!(two_statements.evaluate(&mut table), Ok(Value::Int(7)));
}

#[test]
fn a_syntax_error_points_at_its_cause() {
    let error = Table::default()
        .parse("a := \"x\"", Dialect::Tree)
        .unwrap_err();
    assert_eq!(
        (error.bytes, &*error.help),
        (5..6, "write strings in plain single quotes: 'text'")
    );
}

#[test]
fn nesting_is_limited_in_every_form_and_the_limit_itself_runs() {
    for unit in [
        "(",
        "-",
        "1+",
        "a:=",
        "1?1:",
        "[",
        "abs(",
        "a[",
        "filter(a,x,",
    ] {
        let error = Table::default().parse(&(unit.repeat(100_000) + "1"), Dialect::Tree);
        assert!(error.unwrap_err().message.contains("limit"), "{unit}");
    }
    let longest = "1+".repeat(MAX_NESTING) + "1";
    assert_eq!(
        Table::default().evaluate(&longest),
        Ok(Value::Int(MAX_NESTING as i64 + 1))
    );
}

#[test]
fn the_shortcut_hands_over_in_the_middle_and_at_any_depth() {
    for depth in 1..10 {
        let nested = "r - (".repeat(depth) + "r * 0.1" + &")".repeat(depth);
        let text = format!("a += 1; b = {nested}; s = 'x'; a *= 2");
        let fresh = || Table::with(r#"{"a": 1.5, "b": 0.5, "r": 3.5, "s": ""}"#);
        let (mut quick, mut full) = (fresh(), fresh());
        let script = quick.parse(&text, Dialect::Tree).unwrap();
        script.run(&mut quick).unwrap();
        full.evaluate(&text).unwrap();
        assert_eq!(quick.0, full.0, "{text}");
    }
}

fn expressions() -> impl Strategy<Value = String> {
    let atoms = [
        "0",
        "1",
        "5",
        "0.5",
        "1e308",
        "9007199254740993",
        "i",
        "r",
        "b",
        "s",
        "m.x",
        "gone",
    ];
    let operators = [
        "+", "-", "*", "/", "<", "<=", "==", "!=", ">", "&&", "||", "&",
    ];
    prop::sample::select(atoms.to_vec()).prop_map(String::from).prop_recursive(4, 16, 2, move |inner| {
        let operator = prop::sample::select(operators.to_vec());
        prop_oneof![
            4 => (inner.clone(), operator, inner.clone()).prop_map(|(a, op, b)| format!("({a} {op} {b})")),
            1 => ("[-!]", inner).prop_map(|(op, a)| format!("{op}{a}")),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn the_shortcut_agrees_with_the_full_rules(text in expressions()) {
        let mut table = Table::with(r#"{"i": 2, "r": 1.0, "b": true, "s": "1", "m": {"x": 0}}"#);
        let script = table.parse(&text, Dialect::Tree).unwrap();
        let full = script.evaluate(&mut table);
        prop_assert_eq!(script.test(&mut table), full.clone().and_then(|v| evaluate::truth(&v)));
        let assignment = table.parse(&format!("r = {text}"), Dialect::Tree).unwrap();
        prop_assert_eq!(assignment.run(&mut table).and_then(|()| table.evaluate("r")), full);
    }
}

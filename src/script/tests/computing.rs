//! Functions, lists, and assigning to parts.

use proptest::{prelude::*, test_runner::RngSeed};

use super::{Dialect, FUNCTIONS, MAX_NESTING, Table, Value, write_value};

const WORLD: &str = r#"{"xs": [3, 1, 2], "i": 1, "s": "ab", "shelves": {"A1": {"x": 3, "y": 4}},
    "p": {"__type": "geometry_msgs/msg/PoseStamped",
      "header": {"__type": "std_msgs/msg/Header", "frame_id": "map",
        "stamp": {"__type": "builtin_interfaces/msg/Time", "sec": 2, "nanosec": 500000000}},
      "pose": {"__type": "geometry_msgs/msg/Pose",
        "position": {"__type": "geometry_msgs/msg/Point", "x": 1.0, "y": 2.0, "z": 2.0},
        "orientation": {"__type": "geometry_msgs/msg/Quaternion",
          "x": 0.0, "y": 0.0, "z": 0.0, "w": 1.0}}}}"#;

fn run(text: &str) -> Result<Value, String> {
    let mut table = Table::with(WORLD);
    let script = table.parse(text, Dialect::Tree);
    script.map_err(|error| error.message)?.evaluate(&mut table)
}

const RESULTS: &[(&str, &str)] = &[
    (
        "[abs(-2), min(1, 2), max(1, 2), clamp(7, 0, 5)]",
        "[2,1,2,5]",
    ),
    (
        "[floor(-1.5), ceil(1.2), round(2.5), mod(-1, 3)]",
        "[-2,2,3,2]",
    ),
    ("[sqrt(9), pow(2, 10), hypot(3, 4)]", "[3,1024,5]"),
    (
        "format('{:.4} {:.4} {:.4}', sin(0.5), cos(0.5), tan(0.5))",
        "0.4794 0.8776 0.5463",
    ),
    (
        "map([asin(1), acos(-1), atan2(1, -1), radians(30)], a, round(degrees(a)))",
        "[90,180,135,30]",
    ),
    (
        "[xs[i], xs[i + 1], xs[-i], xs[2-1], [[1, 2]][0][i], len(xs), len([])]",
        "[1,2,2,1,2,3,0]",
    ),
    (
        "[contains(xs, 2), contains(xs, 5), contains([[1]], [1])]",
        "[1,0,1]",
    ),
    (
        "ys := append(xs, 'a'); [xs, ys]",
        r#"[[3,1,2],[3,1,2,"a"]]"#,
    ),
    (
        "[slice(xs, 1, 9), slice(xs, 0, -1), slice(xs, 2, 1), range(2)]",
        "[[1,2],[3,1],[],[0,1]]",
    ),
    (
        "[filter(xs, x, x > 1), sort_by(xs, x, -x)]",
        "[[3,2],[3,2,1]]",
    ),
    ("sort_by(['b', 'a', 'B'], x, x)", r#"["B","a","b"]"#),
    (
        "sort_by([3, -2, 0, 2, -0, -3], x, abs(x) * (x < 3 ? 1 : -1))",
        "[3,0,0,-2,2,-3]",
    ),
    ("[map(xs, i, len(filter(xs, j, j < i))), i]", "[[2,0,1],1]"),
    (
        "sort_by([p], x, x.pose.position.x)[0].header.frame_id",
        "map",
    ),
    ("shelves['A' .. i].y", "4"),
    (
        "[has(xs[i]), has(xs[i + 5]), has(gone[i].x), has(shelves[s]), has(p.pose)]",
        "[1,0,0,0,1]",
    ),
    (
        "q := p; p.pose.position.z += 0.5; [p.pose.position.z, q.pose.position.z]",
        "[2.5,2]",
    ),
    (
        "ys := xs; xs[i] = 9; xs[-1] *= 2; [xs, ys]",
        "[[3,9,4],[3,1,2]]",
    ),
    (
        "ps := [p, p]; ps[i].pose.position.x = 7; map(ps, q, q.pose.position.x)",
        "[1,7]",
    ),
    (
        "shelves.A1.x += 0.5; shelves.A1.z = 1; shelves.A1",
        r#"{"x":3.5,"y":4,"z":1}"#,
    ),
    (
        "p.header.stamp = now(); p.header.stamp",
        r#"{"sec":12,"nanosec":500000000}"#,
    ),
    ("now() - seconds(p.header.stamp)", "10"),
    (
        "format('item {} at {:.2} m', 1 + 2, 2 / 3)",
        "item 3 at 0.67 m",
    ),
    (
        "format('{{{}}} {} {}', '{}', 0.25, [s])",
        r#"{{}} 0.25 ["ab"]"#,
    ),
    (
        r#"from_json('{"a": [1, 2.5], "b": null}')"#,
        r#"{"a":[1,2.5]}"#,
    ),
    ("to_json([1 + 1, s])", r#"[2,"ab"]"#),
    (
        "[distance(p, [0, 0, 0]), distance(shelves.A1, [0, 0]), distance(p, p.pose)]",
        "[3,5,0]",
    ),
    (
        "p.pose.orientation = quaternion(-2); format('{:.6}', yaw(p))",
        "-2.000000",
    ),
];

#[test]
fn each_form_gives_its_value() {
    for (text, expected) in RESULTS {
        let value = run(text).unwrap_or_else(|why| panic!("{text}: {why}"));
        assert_eq!(
            write_value(&value, None, 1000).unwrap(),
            *expected,
            "{text}"
        );
    }
}

#[test]
fn every_function_has_a_case() {
    for function in FUNCTIONS {
        let call = format!("{}(", function.name);
        assert!(
            RESULTS.iter().any(|(text, _)| text.contains(&call)),
            "{call}"
        );
    }
}

#[test]
fn a_fault_gives_the_place_and_the_value() {
    for (text, expected) in [
        (
            "xs[i + 2]",
            "`xs[i + 2]`: a list has no item 3; its length is 3",
        ),
        ("xs[7]", "`xs[7]`: a list has no item 7; its length is 3"),
        ("xs[i / 2]", "`xs[i / 2]`: the number 0.5 is no index"),
        ("xs[i + 2] = 1", "`xs[i + 2]`: a list has no item 3"),
        ("sin(s)", "takes a number as `angle`, not the string 'ab'"),
        ("sqrt(-i)", "`sqrt(-i)`: it has no value for -1.0"),
        ("clamp(1, 5, 0)", "it has no value for 1, 5, 0"),
        (
            "from_json(s)",
            "the string 'ab' as JSON: expected value at line 1 column 1",
        ),
        ("filter(xs, x, x)", "the number 3 is neither true nor false"),
        ("sort_by([1, s], x, x)", "item 1 has the string 'ab'"),
        ("sort_by(xs, x, 0 / 0)", "item 0 has the number NaN"),
        ("format('{:.1}', s)", "takes a number, not the string 'ab'"),
        ("p.pose.positon.z = 1", "did you mean `position`?"),
        ("p.pose.extra = 1", "has no field `extra`"),
        ("shelves[s] = 1", "has no field `ab`"),
        ("p.pose.position.x = s", "cannot take the string 'ab'"),
        ("p.header.stamp.sec = 0.5", "cannot take the number 0.5"),
        (
            "p.pose.orientation = p.pose.position",
            "cannot take a geometry_msgs/msg/Point",
        ),
        (
            "q := p; q.header.frame_id = 'odom'; distance(p, q)",
            "use TransformPose",
        ),
        ("yaw(shelves)", "has no orientation"),
        ("0.5 ^ 2", "write `pow(x, n)`"),
    ] {
        let why = run(text).unwrap_err();
        assert!(why.contains(expected), "{text}: {why}");
    }
}

#[test]
fn what_cannot_work_is_refused_before_it_runs() {
    for (text, marked, expected) in [
        ("1 + sqr(4)", "sqr", "did you mean `sqrt`?"),
        ("not(a)", "not", "did you mean `!`?"),
        ("pow(2)", "pow(2)", "takes 2 arguments, not 1"),
        ("now(1)", "now(1)", "takes 0 arguments, not 1"),
        ("pow(2, 'a')", "'a'", "takes a number as `n`, not a string"),
        (
            "len(sin(x))",
            "sin(x)",
            "a list or a string as `list`, not a number",
        ),
        ("filter(xs, x, 'a')", "'a'", "a number as `test`"),
        ("filter(xs, x > 2)", ">", "filter(list, x, test)"),
        ("filter(xs, x, n += 1)", "=", "cannot assign"),
        (
            "format('{} {}', 1)",
            "'{} {}'",
            "places for 2 values, and is given 1",
        ),
        ("format('{x}', 1)", "'{x}'", "neither"),
        ("xs + [1]", "[1]", "append"),
        ("xs [0]", "[", "without a blank"),
        ("xs.len()", "xs.len", "len(list)"),
        ("sin(1)[0]", "[", "a number has no items"),
        ("a.b := 1", ":=", "with `=`"),
        ("x ** 2", "**", "pow"),
    ] {
        let error = Table::default().parse(text, Dialect::Tree).unwrap_err();
        assert_eq!(&text[error.bytes.clone()], marked, "{text}");
        let said = format!("{}; {}", error.message, error.help);
        assert!(said.contains(expected), "{text}: {said}");
    }
}

#[test]
fn no_loop_grows_a_value_past_the_limits() {
    let mib = Value::from("x".repeat(1 << 20).as_str());
    for (step, expected) in [
        ("v = [v, v]", "64 MiB"),
        ("v = append(v, v)", "64 MiB"),
        ("v = append(v, big)", "64 MiB"),
        ("v = map(range(100), x, v)", "64 MiB"),
        ("v = range(1e9)", "64 MiB"),
        ("m.a = v; m.b = v; v = m", "64 MiB"),
        ("v = [v]", "64 levels"),
        ("v[0] = v", "64 levels"),
        ("big = format('{}{}', big, big)", "16 MiB"),
        (
            "map(range(1000), a, len(filter(range(1000), b, big == s)))",
            "steps",
        ),
    ] {
        let mut table = Table::with(r#"{"m": {}, "s": ""}"#);
        table.0.push(("big".into(), Some(mib.clone())));
        table.evaluate("v := [big]").unwrap();
        let why = (0..100).find_map(|_| table.evaluate(step).err());
        assert!(
            why.as_ref().is_some_and(|why| why.contains(expected)),
            "{step}: {why:?}"
        );
    }
}

#[test]
fn the_deepest_calls_and_indices_fit_the_stack() {
    let depth = MAX_NESTING - 2;
    for (open, close) in [("abs(", ")"), ("zero[", "]"), ("map(zero, x, ", ")[0]")] {
        let depth = depth / close.len().min(2);
        let text = format!(
            "zero := [0]; {}0{}",
            open.repeat(depth),
            close.repeat(depth)
        );
        assert_eq!(run(&text), Ok(Value::Int(0)), "{open}");
    }
}

#[test]
fn functions_of_numbers_and_reading_items_allocate_nothing() {
    let mut table = Table::with(WORLD);
    let text = "d := clamp(hypot(xs[i], sin(now())), 0, len(xs)) + distance(p, p) + yaw(p)";
    let script = table.parse(text, Dialect::Tree).unwrap();
    let counted = allocation_counter::measure(|| script.run(&mut table).unwrap());
    assert_eq!(counted.count_total, 0);
}

#[test]
fn a_query_is_a_variable_that_the_environment_names() {
    let mut table = Table::with(r#"{"running('drive')": true}"#);
    let dialect = Dialect::WithQueries(&["running"]);
    let script = table.parse("running( 'drive' ) && 1", dialect).unwrap();
    assert_eq!(
        (script.test(&mut table), script.calls_now()),
        (Ok(true), false)
    );
    assert!(table.parse("now() > 1", dialect).unwrap().calls_now());
    let help = table.parse("runing('a')", dialect).unwrap_err().help;
    assert_eq!(help, "did you mean `running`?");
}

fn scripts() -> impl Strategy<Value = String> {
    let atoms = [
        "0",
        "-1",
        "0.5",
        "1e308",
        "(0/0)",
        "9007199254740993",
        "i",
        "s",
        "x",
        "xs",
        "p",
        "[]",
        "p.header.stamp",
        "shelves",
        "'{}'",
        "'{:.2}é{'",
        "'[1]'",
        "gone",
    ];
    let atom = prop::sample::select(atoms.to_vec()).prop_map(String::from);
    atom.prop_recursive(3, 12, 3, |inner| {
        let three = [inner.clone(), inner.clone(), inner];
        (0..FUNCTIONS.len() + 12, three).prop_map(|(form, [a, b, c])| match FUNCTIONS.get(form) {
            Some(function) if function.to_string().contains("list, x") => {
                format!("{}({a}, x, {b})", function.name)
            }
            Some(function) => {
                let arguments = [a, b, c][..function.parameters.len()].join(", ");
                format!("{}({arguments})", function.name)
            }
            None => match form % 6 {
                0 => format!("[{a}, {b}]"),
                1 => format!("{a}[{b}]"),
                2 => format!("(xs[{a}] = {b})"),
                3 => format!("(p.header.stamp = {a})"),
                4 => format!("format({a}, {b})"),
                _ => format!("({a} + {b})"),
            },
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn a_value_is_of_a_kind_that_the_checker_expects(text in scripts()) {
        let mut table = Table::with(WORLD);
        if let Ok(script) = table.parse(&format!("v := {text}"), Dialect::Tree)
            && let Ok(value) = script.evaluate(&mut table)
        {
            let kinds = script.writes().last().unwrap().kinds;
            prop_assert!(kinds.overlaps(super::Kinds::of(&value)));
        }
    }

    #[test]
    fn lists_behave_as_vectors_do(numbers in prop::collection::vec(-9_i64..9, 0..40)) {
        let mut table = Table::with(r#"{"xs": []}"#);
        for number in &numbers {
            table.evaluate(&format!("other := append(xs, 99); xs = append(xs, {number})")).unwrap();
        }
        let list = |numbers: &[i64]| Ok(Value::List(numbers.iter().map(|&n| Value::Int(n)).collect()));
        prop_assert_eq!(table.evaluate("from_json(to_json(xs))"), list(&numbers));
        let positive: Vec<_> = numbers.iter().copied().filter(|&number| number > 0).collect();
        prop_assert_eq!(table.evaluate("filter(xs, x, x > 0)"), list(&positive));
        let mut sorted = numbers.clone();
        sorted.sort_by_key(|number| -number.abs());
        prop_assert_eq!(table.evaluate("sort_by(xs, x, -abs(x))"), list(&sorted));
    }
}

//! What needs neither a node nor an installed type. The rest is in `test/ros`.

use std::time::Duration;

use super::*;
use crate::{Project, Status, Tree, Value};

const NAV2_LEAVES: &str = include_str!("../../nav2/leaves/jazzy.yaml");

fn registry(leaves: &str) -> Result<Registry, Diagnostics> {
    let source = Source::new("leaves.yaml", format!("version: 1\nleaves:\n{leaves}"))?;
    let mut registry = Registry::new();
    registry.embedded_leaves("nav2", NAV2_LEAVES, None)?;
    add_leaves(&mut registry, &source, None).map(|()| registry)
}

fn tree(leaves: &str, body: &str) -> Result<Tree, Diagnostics> {
    let xml = format!(r#"<root BTCPP_format="4"><BehaviorTree>{body}</BehaviorTree></root>"#);
    Project::parse("tree.xml", &xml)?.build(&registry(leaves)?, None)
}

fn tick(tree: &mut Tree) -> Status {
    tree.tick(Duration::ZERO).unwrap()
}

/// Each problem as `place message; fix`.
fn told<T>(refused: Result<T, Diagnostics>) -> Vec<String> {
    let tell = |it: Diagnostic| {
        format!(
            "{} {}; {}",
            it.location().unwrap(),
            it.message(),
            it.fix().unwrap()
        )
    };
    refused
        .err()
        .expect("it was accepted")
        .into_iter()
        .map(tell)
        .collect()
}

#[test]
fn the_built_in_file_has_no_problem() {
    let (definitions, problems) = read(&Source::new("nav2", NAV2_LEAVES).unwrap()).unwrap();
    assert_eq!(problems.to_string(), "");
    assert_eq!(definitions.len(), 39);
}

#[test]
fn ports_take_literals_keys_and_defaults_and_convert_their_values() {
    let leaves = "
  Scale:
    inputs: {x: double, by: {type: double, default: 2}, plus: {type: int, optional: true}}
    outputs: {y: {type: int, default: '{y}'}}
    on_start: 'y := x * by + (has(plus) ? plus : 0)'";
    for (attributes, y) in [
        (r#"x="3""#, 6),
        (r#"x="{n}" by="0.5" plus="1.0""#, 5),
        (r#"x="1" by="" plus="""#, 2),
    ] {
        let mut tree = tree(leaves, &format!("<Scale {attributes}/>")).unwrap();
        tree.set("n", "8".to_owned());
        assert_eq!(tick(&mut tree), Status::Success);
        assert!(
            matches!(tree.get("y"), Some(&Value::Int(found)) if found == y),
            "{attributes}"
        );
        assert_eq!(tree.warnings().to_string(), "");
    }
    let fault = tree(leaves, r#"<Scale x="0.1"/>"#)
        .unwrap()
        .tick(Duration::ZERO)
        .unwrap_err();
    assert!(
        fault
            .reason()
            .contains("leaves.yaml:7:15): port `y`: expected a whole number"),
        "{fault}"
    );
}

#[test]
fn a_port_can_be_read_and_written_and_have_another_name_in_scripts() {
    let leaves = "
  Count:
    inputs: {how-many: {type: int, as: n}}
    outputs: {how-many: int}
    memory: {runs: 0}
    on_start: runs += 1; n += runs; @last := runs";
    let mut tree = tree(leaves, r#"<Count how-many="{total}"/>"#).unwrap();
    tree.set("total", 10);
    assert_eq!([(); 3].map(|()| tick(&mut tree)), [Status::Success; 3]);
    assert_eq!(
        [tree.get("total"), tree.get("last")],
        [Some(&Value::Int(16)), Some(&Value::Int(3))]
    );
}

#[test]
fn a_failure_gives_its_reason_to_on_failure() {
    let leaves = "  No: {outputs: {why: string}, success_if: False, on_failure: why := reason}";
    let mut tree = tree(leaves, r#"<No why="{why}"/>"#).unwrap();
    assert_eq!(tick(&mut tree), Status::Failure);
    assert_eq!(tree.get("why"), Some(&"its `success_if` is false".into()));
}

#[test]
fn a_selector_gives_its_default_offline_and_allocates_nothing() {
    let body = r#"<Sequence>
        <PlannerSelector default_planner="Grid" selected_planner="{planner}"/>
        <WouldAPlannerRecoveryHelp error_code="{code}"/></Sequence>"#;
    let mut tree = tree("", body).unwrap();
    assert_eq!(tick(&mut tree), Status::Failure);
    tree.set("code", 208);
    assert_eq!(tick(&mut tree), Status::Success);
    assert_eq!(tree.get("planner"), Some(&"Grid".into()));
    let counted = allocation_counter::measure(|| assert_eq!(tick(&mut tree), Status::Success));
    assert_eq!(counted.count_total, 0);
}

#[test]
fn a_leaf_with_an_endpoint_faults_if_it_is_ticked_without_a_node() {
    let fault = tree("", "<Spin/>")
        .unwrap()
        .tick(Duration::ZERO)
        .unwrap_err();
    assert!(fault.reason().contains("needs a ROS node"), "{fault}");
}

#[test]
fn a_literal_that_does_not_fit_is_refused_where_the_tree_has_it() {
    for (body, expected) in [
        (
            r#"<Spin spin_dist="1,57"/>"#,
            "tree.xml:1:55 the string '1,57' does not fit `spin_dist`",
        ),
        (r#"<Spin server_name="my spin"/>"#, "expected a ROS name"),
        (r#"<NavigateToPose goal="1;2"/>"#, "stamp;frame;x;y"),
        ("<ClearEntireCostmap/>", "needs the port `service_name`"),
    ] {
        let told = told(tree("", body));
        assert!(told.len() == 1 && told[0].contains(expected), "{told:?}");
    }
}

#[test]
fn each_mistake_in_a_leaf_has_a_place_and_a_fix() {
    let service = "service: absent_srvs/srv/Go, name: go";
    for (leaf, expected) in [
        (
            "on_strat: a".into(),
            "3:7 `on_strat` has no meaning here; did you mean `on_start`?",
        ),
        ("inputs: {a: duoble}".into(), "did you mean `double`?"),
        (
            "inputs: {name: int}".into(),
            "3:16 a port cannot be called `name`",
        ),
        (
            "inputs: {a: {type: uint8, default: 256}}".into(),
            "3:42 this default does not fit `a`",
        ),
        (
            "inputs: {a: int}, outputs: {a: bool}".into(),
            "also an input",
        ),
        (
            "inputs: {speed: int}, success_if: sped > 1".into(),
            "did you mean `speed`?",
        ),
        (
            "inputs: {a: int}, on_start: a := 1".into(),
            "`a` cannot be assigned to",
        ),
        (
            "outputs: {a: int}, success_if: a = 1".into(),
            "compare with `==`",
        ),
        (
            "outputs: {a: int}, on_start: a := default.b".into(),
            "`default` has no field `b`",
        ),
        ("success_if: '1 + * 2'".into(), "3:24 expected a value"),
        ("on_abort: 1".into(), "it goes with `action:`"),
        (
            "service: Go, name: go".into(),
            "write it as `package/srv/Name`",
        ),
        ("service: absent_srvs/srv/Go".into(), "add `name:`"),
        (
            format!("{service}, publish: a/b"),
            "both `service` and `publish`",
        ),
        (format!("{service}, name_port: p"), "there is no input `p`"),
        (
            format!("{service}, request: {{frame: map}}"),
            r#"write "'map'""#,
        ),
        (
            format!("{service}, inputs: {{x: int}}, request: {{x: {{x}}}}"),
            "without braces",
        ),
        (
            format!("{service}, inputs: {{response: int}}"),
            "add `as: other_name`",
        ),
        (
            format!("{service}, on_start: response.ok"),
            "`response` has no value in `on_start`",
        ),
    ] {
        let told = told(registry(&format!("  A: {{{leaf}}}")));
        assert!(
            told.len() == 1 && told[0].contains(expected),
            "{leaf}: {told:?}"
        );
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_typed_or_says_why_not() {
    let leaves = "  Tag: {inputs: {id: {type: string, default: 007}}, outputs: {out: string}, on_start: out := id}";
    let mut tree = tree(leaves, r#"<Tag out="{out}"/>"#).unwrap();
    tick(&mut tree);
    assert_eq!(tree.get("out"), Some(&"007".into()));
    for text in [
        "version: '1'\nleaves:",
        "\u{feff}# é\r\nversion: 1.0\r\nleaves: {}\r\n",
    ] {
        assert!(read(&Source::new("f", text).unwrap()).is_ok(), "{text}");
    }
    for (leaves, expected) in [
        ("  A:\u{a0}{}", "no-break space"),
        (
            "  A: {inputs: {a: {optional: yes}}}",
            "write `true` or `false`",
        ),
        ("  A: {inputs: {a: {default: {goal}}}}", "needs quotes"),
    ] {
        let told = told(registry(leaves));
        assert!(told[0].contains(expected), "{told:?}");
    }
}

#[test]
fn a_file_states_its_version() {
    for (text, expected) in [
        ("", "does not say"),
        ("leaves: {}", "does not say"),
        ("version: 2\nnew: 1", "version 2"),
    ] {
        let told = told(read(&Source::new("f", text).unwrap()));
        assert!(told[0].contains(expected), "{told:?}");
    }
}

#[test]
fn too_many_names_are_refused() {
    let inputs: Vec<_> = (0..300).map(|number| format!("p{number}: int")).collect();
    let told = told(registry(&format!(
        "  A: {{inputs: {{{}}}}}",
        inputs.join(", ")
    )));
    assert!(told[0].contains("may use 256 names"), "{told:?}");
}

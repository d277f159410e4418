//! Scripts that compute, as `btx` and a Rust program meet them.

use std::time::Duration;

use bt_executor::{Project, Registry, Status, Tree, Value};

use crate::{folder::Folder, support::tree_xml};

pub fn build(body: &str) -> Tree {
    let project = Project::parse("tree.xml", &tree_xml(body)).unwrap();
    project.build(&Registry::new(), None).unwrap()
}

fn checked(code: &str) -> (Vec<String>, String) {
    let folder = Folder::with_tree(&format!(r#"<Script code="{code}"/>"#));
    let found = folder.check(&["tree.xml", "--given", "dx,d"]);
    (found, folder.btx(&["check", "tree.xml"]).stdout)
}

#[test]
fn the_checker_knows_the_functions_and_suggests_the_fix() {
    for (code, found, fix) in [
        ("d := sinn(dx)", "error bad-script 1", "did you mean `sin`?"),
        ("d := atan2(dx)", "error bad-script 1", "`atan2(y, x)`"),
        ("d := sin('a')", "error bad-script 1", "not a string"),
        ("d := dx^2", "warning xor-as-power 1", "`pow(x, 2)`"),
        (
            "s := 'a'; d := sin(s)",
            "warning wrong-argument 1",
            "`s` becomes a string",
        ),
        ("d := sin (dx)", "warning unwritten-key 1", "no blank"),
    ] {
        let (all, shown) = checked(code);
        assert_eq!(all, [found], "{code}");
        assert!(shown.contains(fix), "{shown}");
    }
}

#[test]
fn sound_scripts_get_no_warning() {
    for code in [
        "d := sin(0.5)",
        "d := dx ^ 0x2",
        "xs := [1]; xs[0] += 1; d := filter(xs, x, x > dx)[dx]",
        "sin := 1; d := sin(sin)",
    ] {
        assert_eq!(checked(code).0, [""; 0], "{code}");
    }
}

#[test]
fn a_fault_names_the_node_the_expression_and_the_value() {
    let tree = Folder::with_tree(r#"<Script code="xs := [1]; i := 4; x := xs[i]"/>"#);
    let run = tree.btx(&["sim", "tree.xml"]);
    assert_eq!(run.code, 3);
    for part in ["tree.xml:1:", "`xs[i]`: a list has no item 4"] {
        assert!(run.stdout.contains(part), "{run:?}");
    }
}

#[test]
fn now_is_the_outside_clock_if_there_is_one() {
    let mut tree = build(r#"<Script code="t := now()"/>"#);
    tree.tick(Duration::from_secs(2)).unwrap();
    assert_eq!(tree.get("t"), Some(&Value::Real(2.0)));
    tree.set_clock(Duration::from_secs(1000));
    tree.tick(Duration::from_secs(3)).unwrap();
    assert_eq!(tree.get("t"), Some(&Value::Real(1000.0)));
}

#[test]
fn a_leaf_file_has_the_same_functions() {
    let leaves = "version: 1\nleaves:\n  Stamp:\n    inputs: {xs: any}\n    outputs: {text: string}
    on_start: text := format('{} at {}', sort_by(xs, x, -x)[0], now())";
    let tree = r#"<Sequence><Sleep msec="1500" _post="xs := [1, 3]"/><Stamp xs="{xs}" text="{text}"/></Sequence>"#;
    let folder = Folder::with_tree(tree).file("leaves.yaml", leaves);
    let run = folder.btx(&["sim", "tree.xml", "--leaves=leaves.yaml", "--format=json"]);
    assert_eq!(run.json()["blackboard"]["text"], "3 at 1.5");
}

#[test]
fn appending_in_a_loop_takes_memory_in_proportion_and_gives_a_plain_list() {
    let mut tree = build(
        r#"<Sequence><Script code="xs := []"/>
             <Repeat num_cycles="5000"><Script code="xs = append(xs, len(xs))"/></Repeat>
           </Sequence>"#,
    );
    let counted =
        allocation_counter::measure(
            || {
                while tree.tick(Duration::ZERO).unwrap() == Status::Running {}
            },
        );
    assert!(counted.bytes_total < 5000 * 1000, "{counted:?}");
    assert!(matches!(tree.get("xs"), Some(Value::List(xs)) if xs[4999] == Value::Int(4999)));
}

//! Input past a limit is refused, and input just below it works.

use std::time::Duration;

use bt_executor::{Project, Registry, Status};

use crate::{folder::Folder, support::tree_xml};

fn nested(levels: usize, inner: &str) -> String {
    let [open, close] = ["<Sequence>", "</Sequence>"].map(|tag| tag.repeat(levels));
    format!("{open}{inner}{close}")
}

/// Trees `T0` to `T{count}`, of which each but the last has the body made from a call of the next.
fn chain(count: usize, body: impl Fn(&str) -> String) -> String {
    let tree = |n: usize, body: &str| format!("<BehaviorTree ID='T{n}'>{body}</BehaviorTree>");
    let callers: String = (0..count)
        .map(|n| tree(n, &body(&format!("<SubTree ID='T{}'/>", n + 1))))
        .collect();
    let last = tree(count, "<AlwaysSuccess/>");
    format!("<root BTCPP_format='4' main_tree_to_execute='T0'>{callers}{last}</root>")
}

#[track_caller]
fn assert_refused(body: &str, code: &str) {
    let found = Folder::with_tree(body).check(&["tree.xml"]);
    assert_eq!(found, [format!("error {code} 1")]);
}

#[track_caller]
fn assert_runs(body: &str) {
    assert_eq!(Folder::with_tree(body).check(&["tree.xml"]), [""; 0]);
    let project = Project::parse("tree.xml", &tree_xml(body)).unwrap();
    let mut tree = project.build(&Registry::new(), None).unwrap();
    assert_eq!(tree.tick(Duration::ZERO).unwrap(), Status::Success);
}

#[test]
fn fifty_thousand_nodes_load() {
    let steps = "<Script code='n += 1'/>".repeat(50_000);
    assert_runs(&nested(1, &format!("<Script code='n := 0'/>{steps}")));
}

#[test]
fn depth_is_bounded_within_a_tree() {
    assert_runs(&nested(255, "<AlwaysSuccess/>"));
    assert_refused(&nested(256, "<AlwaysSuccess/>"), "too-deep");
    assert_refused(&nested(100_000, "<AlwaysSuccess/>"), "too-deep");
}

#[test]
fn depth_is_bounded_through_subtrees() {
    assert_runs(&chain(1023, str::to_owned));
    assert_refused(&chain(1024, str::to_owned), "too-deep");
    assert_refused(&chain(100_000, str::to_owned), "too-deep");
}

#[test]
fn subtrees_that_each_call_the_next_twice_are_refused() {
    let doubling = |count| chain(count, |call| nested(1, &call.repeat(2)));
    assert_runs(&doubling(12));
    assert_refused(&doubling(60), "too-many-nodes");
}

#[test]
fn a_subtree_that_calls_itself_is_refused() {
    assert_refused("<SubTree ID='Main'/>", "recursive-subtree");
}

#[test]
fn an_include_cycle_is_refused() {
    let includes = |path: &str| format!("<root>\n<include path='{path}'/></root>");
    let folder = Folder::with_tree(&includes("b.xml")).file("b.xml", includes("./tree.xml"));
    assert_eq!(folder.check(&["tree.xml"]), ["error include-cycle 2"]);
}

#[test]
fn scripts_nest_only_so_far() {
    let script = |open: &str, close: &str, levels: usize| {
        let [open, close] = [open, close].map(|part| part.repeat(levels));
        format!("<Script code='{open}1{close}'/>")
    };
    for (open, close) in [
        ("(", ")"),
        ("(", ""),
        ("-", ""),
        ("1+", ""),
        ("1?1:", ""),
        ("a:=", ""),
    ] {
        assert_refused(&script(open, close, 100_000), "bad-script");
    }
    assert_runs(&script("(", ")", 199));
    assert_runs(&script("1+", "", 199));
}

#[test]
fn a_file_that_is_too_large_is_refused() {
    let folder = Folder::new().file("tree.xml", vec![b' '; (16 << 20) + 1]);
    assert_eq!(folder.check(&["tree.xml"]), ["error file-too-large null"]);
}

#[test]
fn an_element_has_only_so_many_attributes() {
    let attributes: String = (0..1001).map(|n| format!(" _a{n}=''")).collect();
    let leaf = format!("<AlwaysSuccess{attributes}/>");
    assert_refused(&leaf, "too-many-attributes");
}

#[test]
fn entities_of_a_doctype_are_not_expanded() {
    let file = format!(
        "<!DOCTYPE root [<!ENTITY a 'aaaa'>]>{}",
        tree_xml(r#"<Script code="text := '&a;'"/>"#)
    );
    let project = Project::parse("tree.xml", &file).unwrap();
    let mut tree = project.build(&Registry::new(), None).unwrap();
    tree.tick(Duration::ZERO).unwrap();
    assert_eq!(tree.get("text"), Some(&"&a;".into()));
}

#[test]
fn many_callers_of_one_faulty_tree_end_the_check_early() {
    let faulty = nested(1, &"<Sleep msec='0.5'/>".repeat(100));
    let callers: String = (0..100)
        .map(|n| format!("<BehaviorTree ID='T{n}'><SubTree ID='Faulty'/></BehaviorTree>"))
        .collect();
    let file = format!("<root><BehaviorTree ID='Faulty'>{faulty}</BehaviorTree>\n{callers}</root>");
    let found = Folder::with_tree(&file).check(&["tree.xml"]);
    assert_eq!(found[100..], ["warning not-checked 2"]);
}

#[test]
fn a_flood_of_problems_is_cut_off() {
    let found = Folder::with_tree(&nested(1, &"<Nope/>".repeat(5000))).check(&["tree.xml"]);
    assert_eq!(found.len(), 1001);
    assert_eq!(found[1000], "error too-many-problems null");
}

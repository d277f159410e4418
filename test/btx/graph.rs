//! `btx graph`.

use std::process::Command;

use serde_json::json;

use crate::folder::{Folder, Run};
use crate::support::{Browser, program};

const TREE: &str = r#"<root BTCPP_format="4" main_tree_to_execute="Main">
  <BehaviorTree ID="Main">
    <Fallback name="either">
      <SubTree ID="Rest" name="nap" time="5"/>
      <Inverter><ScriptCondition code="true"/></Inverter>
    </Fallback>
  </BehaviorTree>
  <BehaviorTree ID="Rest"><Sleep msec="{time}"/></BehaviorTree>
</root>"#;

const AWKWARD_TREE: &str = r#"<Sleep msec="1"
    name="&lt;script>x()&lt;/script> &quot;]; a->b [\N &amp;lt; `*é*` %%#1;&#x9b;2J&#10;"/>"#;
/// How that name is shown.
const AWKWARD: &str = r#"<script>x()</script> "]; a->b [\N &lt; `*é*` %%#1;\u{9b}2J\n"#;

fn draw(folder: &Folder, options: &[&str]) -> String {
    let run = folder.btx(&[&["graph", "tree.xml"], options].concat());
    assert_eq!(run.code, 0, "{run:?}");
    run.stdout
}

#[test]
fn text_shows_subtrees_and_ports_unless_told_not_to() {
    let folder = Folder::with_tree(TREE);
    let whole = r#"Main
└─ either [Fallback]
   ├─ nap [SubTree Rest] time="5"
   │  └─ Sleep msec="{time}"
   └─ Inverter
      └─ ScriptCondition code="true"
"#;
    assert_eq!(draw(&folder, &[]), whole);
    let short = "Main
└─ either [Fallback]
   ├─ nap [SubTree Rest]
   └─ Inverter
      └─ ScriptCondition
";
    assert_eq!(draw(&folder, &["--collapse", "--no-ports"]), short);
}

#[test]
fn a_call_that_shares_its_blackboard_collapses_too() {
    let folder = Folder::with_tree(
        r#"<root BTCPP_format="3" main_tree_to_execute="Main">
           <BehaviorTree ID="Main"><SubTree ID="Rest" __shared_blackboard="true"/></BehaviorTree>
           <BehaviorTree ID="Rest"><Inverter><AlwaysFailure/></Inverter></BehaviorTree></root>"#,
    );
    assert_eq!(draw(&folder, &["--collapse"]).lines().count(), 2);
}

#[test]
fn json_is_one_value_even_for_a_tree_that_is_refused() {
    let arguments = ["graph", "tree.xml", "--format", "json"];
    let shape = Folder::with_tree(TREE).btx(&arguments).json();
    assert_eq!(shape["nodes"][2]["type"], "Sleep");
    assert_eq!(shape["nodes"][2]["parent"], 1);
    let refused = Folder::with_tree("<Slep/>").btx(&arguments);
    assert_eq!((refused.code, &refused.json()["errors"]), (2, &json!(1)));
}

#[test]
fn an_awkward_name_cannot_reach_the_terminal_or_leave_its_mermaid_label() {
    let folder = Folder::with_tree(AWKWARD_TREE);
    assert!(draw(&folder, &[]).contains(AWKWARD));
    assert!(!draw(&folder, &["--format", "json"]).contains('\u{9b}'));

    let chart = draw(&folder, &["--format", "mermaid"]);
    let line = chart.lines().nth(1).unwrap();
    let label = line.strip_prefix("  n0[\"").unwrap();
    let name = label
        .strip_suffix("<br>Sleep<br>msec = 1\"]:::Action")
        .unwrap();
    assert!(!name.contains(|c| "<>\"[]`*%&\\".contains(c)), "{name}");
    let mut parts = name.split('#');
    let mut decoded = parts.next().unwrap().to_owned();
    for (code, rest) in parts.map(|part| part.split_once(';').unwrap()) {
        decoded.push(char::from_u32(code.parse().unwrap()).unwrap());
        decoded += rest;
    }
    assert_eq!(decoded, AWKWARD.replace("\\n", "\\\u{2060}n"));
}

#[test]
fn graphviz_keeps_the_order_of_children_and_reads_an_awkward_name_as_text() {
    let Some(dot) = program("dot") else { return };
    let body = format!("<Sequence>{AWKWARD_TREE}<AlwaysSuccess/><AlwaysFailure/></Sequence>");
    let folder = Folder::with_tree(&body);
    let source = draw(&folder, &["--format", "dot"]);
    let folder = folder.file("tree.dot", source);
    let mut command = Command::new(dot);
    command.arg("-Tjson").arg(folder.path("tree.dot"));
    let drawing = Run::of(command.env_remove("LD_LIBRARY_PATH")).json();

    let nodes = drawing["objects"].as_array().unwrap();
    let (names, heights): (Vec<_>, Vec<_>) = (nodes[1..].iter())
        .map(|node| {
            let mut steps = node["_ldraw_"].as_array().unwrap().iter();
            let text = steps.find(|step| step["op"] == "T").unwrap();
            (text["text"].as_str().unwrap(), text["pt"][1].as_f64())
        })
        .unzip();
    assert_eq!(names, [AWKWARD, "AlwaysSuccess", "AlwaysFailure"]);
    assert!(heights.is_sorted_by(|a, b| a > b), "{heights:?}");
}

#[test]
fn a_browser_shows_the_svg_in_order_with_an_awkward_name_as_text() {
    let nested = r#"<Inverter><Script code="a := 1"/></Inverter>"#;
    let folder = Folder::with_tree(&format!("<Sequence>{AWKWARD_TREE}{nested}</Sequence>"));
    let picture = draw(&folder, &["--format", "svg"]);
    let folder = folder.file("tree.svg", picture);
    let url = format!("file://{}", folder.path("tree.svg").display());
    let Some(mut browser) = Browser::open(&url) else {
        return;
    };
    let tags = "[...new Set([...document.querySelectorAll('*')].map((e) => e.localName))]";
    let expected = json!(["svg", "title", "rect", "g", "path", "text"]);
    assert_eq!(browser.evaluate(tags), expected);
    let names = "[...document.querySelectorAll('[font-weight]')].map((e) => e.textContent)";
    let expected = json!(["Sequence", AWKWARD, "Inverter", "Script"]);
    assert_eq!(browser.evaluate(names), expected);
    let places = "const [root, first, second, inner] = [...document.querySelectorAll('g rect')]
        .map((e) => e.getBoundingClientRect());
        [root.right < first.left, first.bottom < second.top, second.right < inner.left,
         inner.right < document.rootElement.getBoundingClientRect().right]";
    assert_eq!(browser.evaluate(places), json!([true, true, true, true]));
}

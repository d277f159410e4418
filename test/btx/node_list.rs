//! `btx nodes`, and the reference that is made from it.

use std::fs;

use serde_json::json;

use crate::{folder::Folder, support::project};

#[test]
fn a_node_is_listed_with_its_ports() {
    let run = Folder::new().btx(&["nodes", "RunOnce", "--format", "json"]);
    let node = &run.json()[0];
    let port = &node["ports"][0];
    assert_eq!(
        json!([
            node["id"],
            node["kind"],
            port["name"],
            port["type"],
            port["default"]
        ]),
        json!(["RunOnce", "Decorator", "then_skip", "bool", "true"])
    );
    let text = Folder::new().btx(&["nodes"]).stdout;
    assert!(text.contains("Switch2 (Control, 3 children)"), "{text}");
    assert!(text.contains("msec: unsigned int (required)"), "{text}");
}

#[test]
fn an_unknown_id_is_refused_with_the_nearest() {
    let run = Folder::new().btx(&["nodes", "Slep", "--format", "json"]);
    assert_eq!(run.code, 2);
    assert_eq!(
        run.json()["diagnostics"][0]["help"],
        "did you mean `Sleep`?"
    );
}

#[test]
fn the_xml_reads_back_as_the_same_model() {
    let model = r#"<TreeNodesModel><Action ID="A&amp;B">
        <description>&lt;b&gt; "x"</description>
        <input_port name="in" type="vector&lt;int&gt;" default='"1"'>a &lt; b</input_port>
        <output_port name="out" type="double"/>
      </Action></TreeNodesModel>"#;
    let list = |folder: &Folder, format| {
        folder.btx(&["nodes", "--model", "model.xml", "--format", format])
    };
    let first = Folder::new().file("model.xml", model);
    let second = Folder::new().file("model.xml", list(&first, "xml").stdout);
    let nodes = list(&second, "json").json();
    assert_eq!(nodes, list(&first, "json").json());
    assert_eq!(nodes[0]["description"], "<b> \"x\"");
}

#[test]
fn the_reference_is_current() {
    let path = project("docs/nodes.md");
    let page = fs::read_to_string(&path).unwrap();
    let (introduction, _) = page.split_once("\n## ").unwrap();
    let listed = Folder::new().btx(&["nodes", "--nav2", "--format", "markdown"]);
    assert_eq!(listed.code, 0, "{listed:?}");
    let current = format!("{introduction}{}", listed.stdout);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return fs::write(path, current).unwrap();
    }
    assert!(
        page == current,
        "docs/nodes.md is stale; run `UPDATE_DOCS=1 cargo test --test btx reference`"
    );
}

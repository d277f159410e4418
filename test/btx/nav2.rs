//! `--nav2` against Nav2's own node model and trees.

use std::{collections::BTreeMap, fs};

use quick_xml::{Reader, escape::unescape, events::Event};

use crate::{folder::Folder, support::shared};

/// By a node's ID, its kind. By `ID.port`, the port's direction, type and default.
fn read_model(xml: &str) -> BTreeMap<String, String> {
    let (mut reader, mut model, mut id) = (Reader::from_str(xml), BTreeMap::new(), String::new());
    loop {
        let tag = match reader.read_event().unwrap() {
            Event::Start(tag) | Event::Empty(tag) => tag,
            Event::Eof => return model,
            _ => continue,
        };
        let get = |name: &str| {
            let attribute = tag.try_get_attribute(name).unwrap()?;
            Some(unescape(&attribute.value).unwrap().into_owned())
        };
        let kind = tag.name().as_ref().to_owned();
        if let Some(node) = get("ID") {
            id = node;
            model.insert(id.clone(), kind);
        } else if let Some(port) = get("name") {
            let type_name = plain_type(&get("type").unwrap_or_default());
            let default = get("default").map(|text| plain_default(&text));
            model.insert(
                format!("{id}.{port}"),
                format!("{kind} {type_name} {default:?}"),
            );
        }
    }
}

/// One spelling for the names that C++ and ROS have for a type.
fn plain_type(name: &str) -> String {
    if let Some(item) = name.strip_prefix("vector<") {
        return plain_type(item.trim_end_matches('>')) + "[]";
    }
    match name.trim_start_matches("std::") {
        "unsigned int" => "uint32".into(),
        "chrono::milliseconds" => "double".into(),
        other => other.replace("::", "/"),
    }
}

fn plain_default(text: &str) -> String {
    let text = text
        .trim_matches('"')
        .replace("numeric_limits<double>::infinity()", "inf");
    text.parse().map_or(text, |number: f64| number.to_string())
}

#[test]
fn all_65_nodes_have_jazzys_ports_types_and_defaults() {
    let Some(file) = shared("nav2/jazzy/nav2_tree_nodes.xml") else {
        return;
    };
    let theirs = read_model(&fs::read_to_string(file).unwrap());
    let listed = |options: &[&str]| {
        read_model(
            &Folder::new()
                .btx(&[&["nodes", "--format", "xml"], options].concat())
                .stdout,
        )
    };
    let (mut ours, others) = (listed(&["--nav2"]), listed(&[]));
    ours.retain(|name, _| !others.contains_key(name));

    assert_eq!(theirs.keys().filter(|name| !name.contains('.')).count(), 65);
    let differences: BTreeMap<_, _> = (theirs.keys().chain(ours.keys()))
        .map(|name| (name, (theirs.get(name), ours.get(name))))
        .filter(|(_, (theirs, ours))| theirs != ours)
        .collect();
    assert!(
        differences.is_empty(),
        "Nav2's, then ours: {differences:#?}"
    );
}

#[test]
fn the_trees_of_jazzy_and_humble_pass_the_check_without_ros() {
    for distribution in ["jazzy", "humble"] {
        let Some(folder) = shared(&format!("nav2/{distribution}/trees")) else {
            return;
        };
        let files = fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path());
        let files: Vec<_> = files.collect();
        assert_eq!(files.len(), 12);
        for file in &files {
            let file = file.to_str().unwrap();
            let run = Folder::new().btx(&["check", "--nav2", file]);
            assert_eq!(run.code, 0, "{}", run.stderr);
        }
    }
}

#[test]
fn nav2s_nodes_are_unknown_without_the_option() {
    let folder = Folder::with_tree("<RoundRobin><Spin/></RoundRobin>");
    assert_eq!(folder.btx(&["check", "tree.xml"]).code, 2);
    assert_eq!(folder.btx(&["check", "--nav2", "tree.xml"]).code, 0);
}

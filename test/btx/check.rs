//! `btx check` as a command: its output, its options and its exit status.

use std::fs;

use serde_json::json;

use crate::{
    folder::{Folder, Run},
    support::{project, tree_xml},
};

const UNREAD: &str = r#"<Script code="left := 1"/>"#;

#[test]
fn a_sound_tree_passes() {
    let run = Folder::with_tree("<AlwaysSuccess/>").btx(&["check", "tree.xml"]);
    assert_eq!(run.stdout, "1 file checked: 0 errors, 0 warnings\n");
    assert_eq!(run.code, 0);
}

#[test]
fn a_problem_has_a_code_a_place_an_excerpt_and_a_fix() {
    let folder = Folder::with_tree("\n<Sleep msek=\"5\" msec=\"5\"/>\n");
    let run = folder.btx(&["check", "tree.xml"]);
    let expected = r#"error[unknown-port]: `Sleep` has no port `msek`
 --> tree.xml:2:8
  |
2 | <Sleep msek="5" msec="5"/>
  |        ^^^^
  |
  = help: did you mean `msec`?

1 file checked: 1 error, 0 warnings
"#;
    assert_eq!((run.code, run.stdout.as_str()), (2, expected));

    let expected = json!({"errors": 1, "warnings": 0, "diagnostics": [{
        "severity": "error", "code": "unknown-port", "message": "`Sleep` has no port `msek`",
        "help": "did you mean `msec`?", "file": "tree.xml", "line": 2, "column": 8,
        "excerpt": "<Sleep msek=\"5\" msec=\"5\"/>",
    }]});
    let run = folder.btx(&["check", "tree.xml", "--format", "json"]);
    assert_eq!(run.json(), expected);
}

#[test]
fn one_run_finds_every_problem_of_every_file() {
    let folder = Folder::with_tree(
        r#"<Sequence>
             <Sequnce><Sleep msec="soon"/></Sequnce>
             <Inverter/>
             <Script code="a := (1"/>
             <SubTree ID="Absent"/>
             <Sleep msec="{pause}"/>
           </Sequence>"#,
    )
    .file("broken.xml", "<root>\n<BehaviorTree></root>");
    assert_eq!(
        folder.check(&["tree.xml", "broken.xml", "absent.xml"]),
        [
            "error unknown-node 2",
            "error bad-literal 2",
            "error wrong-child-count 3",
            "error bad-script 4",
            "error unknown-tree 5",
            "warning unwritten-key 6",
            "error malformed-xml 2",
            "error unreadable-file null",
        ]
    );
}

#[test]
fn warnings_can_be_denied_or_allowed_but_errors_stay() {
    let folder = Folder::with_tree(UNREAD).file("bad.xml", tree_xml("<Nope/>"));
    assert_eq!(folder.check(&["tree.xml"]), ["warning unread-key 1"]);
    let denied = folder.btx(&["check", "tree.xml", "--deny-warnings"]);
    assert_eq!(denied.code, 2);
    let allowed = ["tree.xml", "bad.xml", "--allow", "unread-key,unknown-node"];
    assert_eq!(folder.check(&allowed), ["error unknown-node 1"]);
}

#[test]
fn given_keys_are_read_and_written_from_outside() {
    let folder = Folder::with_tree(r#"<Script code="left := charge"/>"#);
    assert_eq!(folder.check(&["tree.xml"]).len(), 2);
    assert_eq!(
        folder.check(&["tree.xml", "--given", "left,charge"]),
        [""; 0]
    );
}

#[test]
fn a_library_takes_its_keys_from_callers_and_has_real_errors() {
    let folder = Folder::with_tree(
        r#"<root BTCPP_format="4">
             <BehaviorTree ID="A"><Script code="out := in"/></BehaviorTree>
             <BehaviorTree ID="B"><Sleep msec="soon"/></BehaviorTree>
             <BehaviorTree ID="C"><SubTree ID="C"/></BehaviorTree>
             <BehaviorTree ID="D"><SubTree ID="Elsewhere"/></BehaviorTree>
           </root>"#,
    );
    assert_eq!(
        folder.check(&["tree.xml"]),
        [
            "error bad-literal 3",
            "error recursive-subtree 4",
            "warning unknown-tree 5"
        ]
    );
}

#[test]
fn what_is_wrong_in_an_uncalled_tree_is_a_warning() {
    let folder = Folder::with_tree(
        r#"<root BTCPP_format="4" main_tree_to_execute="A">
             <BehaviorTree ID="A"><AlwaysSuccess/></BehaviorTree>
             <BehaviorTree ID="B"><Sleep msec="soon"/></BehaviorTree>
           </root>"#,
    );
    assert_eq!(
        folder.check(&["tree.xml"]),
        ["warning unused-tree 3", "warning bad-literal 3"]
    );
}

#[test]
fn trees_in_a_folder_can_be_called_and_are_only_linted_then() {
    let library = r#"<root BTCPP_format="4">
        <BehaviorTree ID="Dock"><AlwaysSuccess/></BehaviorTree>
        <BehaviorTree ID="Other"><Sleep msec="soon"/></BehaviorTree></root>"#;
    let folder = Folder::with_tree(r#"<SubTree ID="Dock"/>"#).file("lib/dock.xml", library);
    assert_eq!(folder.check(&["tree.xml"]), ["error unknown-tree 1"]);
    assert_eq!(folder.check(&["tree.xml", "--tree-dir", "lib"]), [""; 0]);
}

#[test]
fn a_folder_neither_hides_an_include_nor_supplies_the_main_tree() {
    let file = |id: &str, more: &str| {
        format!(
            r#"<root BTCPP_format="4" main_tree_to_execute="{id}">
               <BehaviorTree ID="{id}"><AlwaysSuccess/></BehaviorTree>{more}</root>"#
        )
    };
    let spare = r#"<BehaviorTree ID="Spare"><AlwaysSuccess/></BehaviorTree>"#;
    let project = r#"<root BTCPP_format="4"><include path="lib/own.xml"/></root>"#;
    let folder = Folder::with_tree(project)
        .file("lib/own.xml", file("Own", spare))
        .file("lib/other.xml", file("Other", ""));
    let alone = folder.check(&["tree.xml"]);
    assert_eq!(alone, ["warning unused-tree 2"]);
    assert_eq!(folder.check(&["tree.xml", "--tree-dir", "lib"]), alone);
}

#[test]
fn an_error_in_one_file_outranks_the_same_warning_from_another() {
    let library = r#"<root BTCPP_format="4">
        <BehaviorTree ID="Dock"><AlwaysSuccess speed="1"/></BehaviorTree></root>"#;
    let user = r#"<root BTCPP_format="4" main_tree_to_execute="Main"><include path="dock.xml"/>
        <BehaviorTree ID="Main"><AlwaysSuccess/></BehaviorTree></root>"#;
    let folder = Folder::with_tree(user).file("dock.xml", library);
    for files in [["tree.xml", "dock.xml"], ["dock.xml", "tree.xml"]] {
        let mut found = folder.check(&files);
        found.retain(|found| found.contains("unknown-port"));
        assert_eq!(found, ["error unknown-port 2"]);
    }
}

#[test]
fn control_characters_in_a_file_never_reach_the_terminal() {
    let folder = Folder::with_tree("<Sleep msec=\"\u{1b}[2J\u{9b}2J\"/>");
    let run = folder.btx(&["check", "tree.xml"]);
    assert_eq!(run.code, 2);
    let is_raw = |letter: char| letter.is_control() && letter != '\n';
    assert!(!run.stdout.contains(is_raw), "{run:?}");
}

#[test]
fn every_code_of_the_loader_and_the_lints_is_documented_and_can_be_allowed() {
    let manual = fs::read_to_string(project("docs/checking.md")).unwrap();
    let folders = ["source", "xml", "engine", "nodes", "load", "lint", "ros"];
    let files = folders
        .iter()
        .flat_map(|name| walkdir::WalkDir::new(project("src").join(name)))
        .filter_map(|entry| fs::read_to_string(entry.unwrap().path()).ok());
    let mut codes = Vec::new();
    for text in files {
        let calls = text.split("Diagnostic::").skip(1);
        codes.extend(calls.filter_map(|call| {
            let rest = call
                .strip_prefix("error(")
                .or(call.strip_prefix("warning("))?;
            let (code, _) = rest.trim_start().strip_prefix('"')?.split_once('"')?;
            Some(code.to_owned())
        }));
    }
    assert!(codes.len() > 30);
    let allowed = ["check", "tree.xml", "--allow", &codes.join(",")];
    assert_eq!(Folder::with_tree(UNREAD).btx(&allowed).stderr, "");
    codes.retain(|code| !manual.contains(&format!("`{code}`")));
    assert_eq!(codes, [""; 0]);
}

#[test]
fn a_misspelt_code_cannot_be_allowed() {
    let run = Folder::with_tree(UNREAD).btx(&["check", "tree.xml", "--allow", "unread-kye"]);
    assert_eq!(run.code, 2);
    assert!(run.stderr.contains("did you mean `unread-key`?"), "{run:?}");
}

#[test]
fn an_include_with_backslashes_is_shown_with_slashes() {
    let tree = r#"<root BTCPP_format="4"><include path="sub\lib.xml"/></root>"#;
    let folder = Folder::with_tree(tree).file("sub/lib.xml", tree_xml("<AlwaysSuccess/>"));
    let run = folder.btx(&["check", "tree.xml"]);
    assert_eq!(run.code, 2);
    assert!(run.stdout.contains(r#"path="sub/lib.xml""#), "{run:?}");
}

#[test]
fn without_ros_one_note_says_that_ros_leaves_were_not_checked() {
    const NOTE: &str = "ROS leaves were not checked";
    let leaf = r#"<RosAction action_name="spin" type="nav2_msgs/action/Spin"/>"#;
    let folder = Folder::with_tree(r#"<SubTree ID="Turn"/>"#)
        .file("plain.xml", tree_xml("<AlwaysSuccess/>"))
        .file("ros.xml", tree_xml(leaf))
        .file("nav2.xml", tree_xml("<Spin/>"))
        .file(
            "lib/turn.xml",
            format!(
                r#"<root BTCPP_format="4"><BehaviorTree ID="Turn">{leaf}</BehaviorTree></root>"#
            ),
        )
        .file(
            "ws/share/ament_index/resource_index/rosidl_interfaces/a",
            "",
        );
    for (line, notes) in [
        ("check ros.xml ros.xml --deny-warnings", 1),
        ("check nav2.xml --nav2", 1),
        ("check tree.xml --tree-dir lib", 1),
        ("check plain.xml --tree-dir lib --nav2", 0),
        ("check ros.xml --format=json", 0),
    ] {
        let run = folder.btx(&Vec::from_iter(line.split(' ')));
        let found = run.stderr.matches(NOTE).count();
        assert_eq!((run.code, found), (0, notes), "{line}: {run:#?}");
    }
    let mut sourced = folder.command(&["check", "ros.xml"]);
    sourced.env("AMENT_PREFIX_PATH", folder.path("ws"));
    assert_eq!(Run::of(&mut sourced).stderr, "");
}

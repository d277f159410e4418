//! Nodes without an implementation: `--model`, a file's own model, and `--assume-unknown`.

use crate::{folder::Folder, support::shared};

const MODEL: &str = r#"<TreeNodesModel>
  <Action ID="Drive"><input_port name="speed" type="double" default="fast"/></Action>
  <Action ID="Dock"><input_port name="station"/></Action>
  <Decorator ID="Throttle"/>
  <Action ID="Sleep"><input_port name="seconds"/></Action>
  <Control ID="Fallback"/>
</TreeNodesModel>"#;

fn with_model(body: &str) -> Vec<String> {
    Folder::with_tree(body)
        .file("model.xml", format!("<root>{MODEL}</root>"))
        .check(&["tree.xml", "--model", "model.xml"])
}

#[test]
fn a_model_gives_ports_types_and_child_counts() {
    let found = with_model(
        r#"<Sequence><Drive/><Drive speed="1"/>
             <Drive sped="1"/>
             <Drive speed="slow"/>
             <Drive station="a"/>
             <Throttle/>
           </Sequence>"#,
    );
    let expected = [
        "error unknown-port 2",
        "warning bad-literal 3",
        "warning unknown-port 4",
        "error wrong-child-count 5",
    ];
    assert_eq!(found, expected);
}

#[test]
fn a_model_replaces_a_built_in_only_if_it_has_other_ports() {
    let found = with_model("<Fallback><Sleep seconds='1'/><AlwaysSuccess/>\n<Drive/></Fallback>");
    assert_eq!(found, ["warning unreachable-node 2"]);
}

#[test]
fn a_file_that_is_no_model_is_refused() {
    let folder = Folder::with_tree("<AlwaysSuccess/>").file(
        "model.xml",
        "<TreeNodesModel>\n<Action/>\n<Action ID='A'><input_port/></Action></TreeNodesModel>",
    );
    let check = |model| folder.check(&["tree.xml", "--model", model]);
    assert_eq!(check("tree.xml"), ["error bad-model 1"]);
    assert_eq!(
        check("model.xml"),
        ["error bad-model 2", "error bad-model 3"]
    );
}

#[test]
fn a_files_own_model_is_used_with_one_warning_for_each_node() {
    let file = format!(
        "<root BTCPP_format='4'><BehaviorTree ID='A'><Sequence>\n<Drive/>\n<Drive sped='1'/></Sequence></BehaviorTree>{MODEL}</root>"
    );
    assert_eq!(
        Folder::with_tree(&file).check(&["tree.xml"]),
        ["warning model-only-node 2", "error unknown-port 3"]
    );
}

#[test]
fn unknown_tags_can_be_taken_on_trust_but_old_names_cannot() {
    let folder = Folder::with_tree(
        r#"<Mine>
             <Guard><Go to="{x}"/></Guard>
             <Mine><Go/></Mine>
             <SequenceStar><Go/></SequenceStar>
           </Mine>"#,
    );
    let expected = [
        "warning assumed-node 1",
        "warning assumed-node 2",
        "warning assumed-node 2",
        "error format-3-name 4",
    ];
    assert_eq!(folder.check(&["tree.xml", "--assume-unknown"]), expected);
}

/// The code and message of each problem, with the name of its file.
fn check_nav2(distribution: &str) -> Option<Vec<[String; 3]>> {
    let folder = shared(&format!("nav2/{distribution}"))?;
    let trees = folder.join("trees").read_dir().unwrap();
    let mut command = Folder::new().command(&["check", "--format", "json"]);
    command
        .current_dir(&folder)
        .args(["--model", "nav2_tree_nodes.xml"])
        .args(trees.map(|entry| entry.unwrap().path()));
    let run = crate::folder::Run::of(&mut command);
    assert_eq!(run.code, 0, "{}", run.stdout);
    let parts = |found: &serde_json::Value| {
        ["code", "message", "file"].map(|part| found[part].as_str().unwrap().to_owned())
    };
    Some(
        run.json()["diagnostics"]
            .as_array()?
            .iter()
            .map(parts)
            .collect(),
    )
}

#[test]
fn nav2s_trees_pass_with_their_own_models() {
    for distribution in ["humble", "jazzy", "kilted", "lyrical"] {
        let Some(found) = check_nav2(distribution) else {
            return;
        };
        for [code, message, file] in found {
            let is_gap = distribution == "humble" && message.contains("no port `is_recovery`");
            assert!(is_gap || code.ends_with("-key"), "{file}: {message}");
        }
    }
}

#[test]
fn jazzys_default_tree_never_reads_backup_code_id() {
    let Some(found) = check_nav2("jazzy") else {
        return;
    };
    assert!(found.iter().any(|[code, message, file]| {
        code == "unread-key"
            && message.contains("`backup_code_id`")
            && file.ends_with("/navigate_to_pose_w_replanning_and_recovery.xml")
    }));
}

#[test]
fn on_trust_a_model_that_is_out_of_date_gives_only_warnings() {
    let file = format!(
        "<root BTCPP_format='4'><BehaviorTree ID='A'><Sequence><Drive/><Throttle><Drive/></Throttle>
         <Drive lane='1'/>
         <Throttle/></Sequence></BehaviorTree>{MODEL}</root>"
    );
    let found = Folder::with_tree(&file).check(&["tree.xml", "--assume-unknown"]);
    assert_eq!(
        found[2..],
        ["warning unknown-port 2", "warning wrong-child-count 3"]
    );
    assert_eq!(found[..2], ["warning model-only-node 1"; 2]);
}

#[test]
fn on_trust_a_format_3_file_may_have_its_own_sleep() {
    for (root, expected) in [
        ("BTCPP_format='3'", "warning assumed-node 1"),
        ("", "warning assumed-node 1"),
        ("BTCPP_format='4'", "error unknown-port 1"),
    ] {
        let file =
            format!("<root {root}><BehaviorTree ID='A'><Sleep time='5'/></BehaviorTree></root>");
        let found = Folder::with_tree(&file).check(&["tree.xml", "--assume-unknown"]);
        assert!(found.contains(&expected.into()), "{root}: {found:?}");
    }
}

#[test]
fn an_action_that_is_only_taken_on_trust_is_not_said_to_restart() {
    let tree = "<ReactiveSequence><Action ID='Look'/><Action ID='Drive'/></ReactiveSequence>";
    let found = Folder::with_tree(tree).check(&["tree.xml", "--assume-unknown"]);
    assert_eq!(found, ["warning assumed-node 1"; 2]);
}

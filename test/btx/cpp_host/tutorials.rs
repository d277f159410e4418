//! BehaviorTree.CPP's own sample plugins, on the trees in its tutorials' source.

use super::*;

/// The trees in a tutorial, and its source with each line trimmed.
fn tutorial(cpp: &Cpp, name: &str) -> (Vec<String>, String) {
    let source = std::fs::read_to_string(cpp.installed(&format!("source/examples/{name}.cpp")));
    let source = source.unwrap();
    let texts = source.split("R\"(").skip(1);
    let trees = texts.map(|text| text.split(")\"").next().unwrap().trim().to_owned());
    let lines: Vec<_> = source.lines().map(str::trim).collect();
    (trees.collect(), lines.join("\n"))
}

/// What the nodes print while the tree succeeds.
#[track_caller]
fn output(cpp: &Cpp, folder: &Folder, more: &[&str]) -> String {
    let plugins = [
        cpp.installed("share/behaviortree_cpp/bt_plugins"),
        cpp.installed("share/behaviortree_cpp/test_plugin_action.so"),
        cpp.file("tutorial_main"),
    ];
    let plugins = plugins.map(|plugin| format!("--plugin={plugin}"));
    let plugins = plugins.each_ref().map(String::as_str);
    let run = btx(
        cpp,
        folder,
        &[&["sim", "tree.xml"], more, &plugins].concat(),
    );
    assert_eq!(run.code, 0, "{run:#?}");
    run.stderr
}

#[test]
fn tutorials_print_the_output_that_their_source_gives() {
    let Some(cpp) = Cpp::get() else { return };
    for (name, more, lines) in [
        ("t01_build_your_first_tree", &[][..], 4),
        ("t07_load_multiple_xml", &["--tree-dir=sub"], 3),
        ("t09_scripting", &[], 4),
        ("t15_nodes_mocking", &["--tree-id=MainTree"], 5),
    ] {
        let (trees, source) = tutorial(cpp, name);
        let others = trees[1..].iter().filter(|text| text.starts_with("<root"));
        let folder = (others.enumerate())
            .fold(Folder::with_tree(&trees[0]), |folder, (n, tree)| {
                folder.file(&format!("sub/{n}.xml"), tree)
            });
        let output = output(cpp, &folder, more);
        let expected = source.split("Expected output").nth(1).unwrap();
        assert!(expected.contains(&output), "{name}: {output}");
        assert_eq!(output.lines().count(), lines, "{name}: {output}");
    }
}

const MOVE: &str = "[ MoveBase: SEND REQUEST ]. goal: x=1.0 y=2.0 theta=3.0\n";
const MOVED: &str = "[ MoveBase: FINISHED ]\n";

#[test]
fn only_the_reactive_sequence_checks_the_battery_while_the_base_moves() {
    let Some(cpp) = Cpp::get() else { return };
    let (trees, _) = tutorial(cpp, "t04_reactive_sequence");
    let battery = "[ Battery: OK ]\n";
    let mission =
        format!("Robot says: mission started...\n{MOVE}{MOVED}Robot says: mission completed!\n");
    let [plain, reactive] = [0, 1].map(|n| output(cpp, &Folder::with_tree(&trees[n]), &[]));
    assert_eq!(plain, format!("{battery}{mission}"));
    assert_eq!(reactive.replace(battery, ""), mission);
    assert!(reactive.contains(&format!("{MOVE}{battery}")), "{reactive}");
}

#[test]
fn a_script_writes_a_custom_type_that_a_subtree_reads() {
    let Some(cpp) = Cpp::get() else { return };
    for (name, expected) in [
        (
            "t06_subtree_port_remapping",
            format!("{MOVE}{MOVED}Robot says: goal reached\n"),
        ),
        (
            "plugin_example/plugin_executor",
            "x:2.000000  y:3.000000  z:4.000000  w:1.000000\n".repeat(2),
        ),
    ] {
        let folder = Folder::with_tree(&tutorial(cpp, name).0[0]);
        let output = output(cpp, &folder, &["--tree-id=MainTree"]);
        assert!(output.ends_with(&expected), "{name}: {output}");
    }
}

#[test]
fn the_door_opens_at_the_fifth_pick_of_its_lock() {
    let Some(cpp) = Cpp::get() else { return };
    let folder = Folder::with_tree(&tutorial(cpp, "t05_crossdoor").0[0]);
    output(cpp, &folder, &["--tree-id=MainTree", "--record=run.btlog"]);
    let events = std::fs::read_to_string(folder.path("run.btlog.jsonl")).unwrap();
    let picks = |to| {
        events
            .matches(&format!(r#""node":8,"from":"IDLE","to":"{to}""#))
            .count()
    };
    assert_eq!((picks("FAILURE"), picks("SUCCESS")), (4, 1));
}

//! `btx test`, and `btx check` on folders.

use std::fs;

use crate::{folder::Folder, support::tree_xml};

const TREE: &str = "<Fallback>
<Drive/>
<Sleep name=\"rest\" msec=\"1\"/>
</Fallback>";
const LEAVES: &str = "version: 1\nleaves: {Drive: {action: a/action/B, name: drive}}";
const NODES: &str = "leaf_files: [../leaves.yaml]\n";

fn repository() -> Folder {
    Folder::new()
        .file("leaves.yaml", LEAVES)
        .file("package.xml", "<package/>")
        .file("trees/a.xml", tree_xml(TREE))
        .file(
            "trees/a.arrives.scenario.yaml",
            format!("{NODES}expect: {{started: [Drive]}}"),
        )
        .file(
            "test/ends.rules.yaml",
            format!("{NODES}tree: ../trees/a.xml\nalways_ends: true"),
        )
        .file("install/COLCON_IGNORE", "")
        .file("install/old.scenario.yaml", "")
}

#[test]
fn it_finds_scenarios_and_rules_with_their_trees_and_leaves() {
    let run = repository().btx(&["test", "."]);
    assert_eq!(run.code, 0, "{run:#?}");
    assert!(
        run.stdout
            .contains("test trees/a.arrives.scenario.yaml ... ok\n"),
        "{run:#?}"
    );
    assert!(
        run.stdout.contains("test result: ok. 2 passed; 0 failed"),
        "{run:#?}"
    );
}

#[test]
fn each_kind_of_failure_is_shown_and_is_in_the_junit_file_as_text() {
    let folder = repository()
        .file(
            "trees/a.scenario.yaml",
            format!("{NODES}expect: {{verdict: FAILURE}}"),
        )
        .file(
            "trees/a.rules.yaml",
            format!("{NODES}never: [started('rest') && 1 < 2]"),
        )
        .file("trees/lost.scenario.yaml", "");
    let run = folder.btx(&["test", ".", "--junit", "out.xml"]);
    assert!(
        run.code == 1 && run.stdout.contains("2 passed; 3 failed"),
        "{run:#?}"
    );
    for cause in [
        "the verdict is SUCCESS",
        "`Drive` fails",
        "there is no lost.xml",
    ] {
        assert!(run.stdout.contains(cause), "{run:#?}");
    }
    let junit = fs::read_to_string(folder.path("out.xml")).unwrap();
    assert!(junit.contains(r#"tests="5" failures="3""#), "{junit}");
    assert!(junit.contains("&amp;&amp; 1 &lt; 2"), "{junit}");
    assert_eq!(folder.btx(&["test", ".", "--junit", "trees/a.xml"]).code, 2);
}

#[test]
fn finding_no_test_is_an_error() {
    let run = Folder::with_tree("<AlwaysSuccess/>").btx(&["test", "."]);
    assert!(
        run.code == 2 && run.stderr.contains("there is no test"),
        "{run:#?}"
    );
}

#[test]
fn coverage_names_the_nodes_and_outcomes_that_no_scenario_reached() {
    let folder = repository();
    let report = folder.btx(&["test", ".", "--coverage"]).stdout;
    assert!(
        report.contains("never FAILURE: Drive (trees/a.xml:2:"),
        "{report}"
    );
    assert!(
        report.contains("never reached: Sleep \"rest\" (trees/a.xml:3:"),
        "{report}"
    );
    let folder = folder.file(
        "trees/a.fails.scenario.yaml",
        format!("{NODES}leaves: {{Drive: FAILURE}}"),
    );
    let report = folder.btx(&["test", ".", "--coverage"]).stdout;
    assert!(
        report.contains("coverage: 3 of 3 nodes, and 2 of 2 outcomes"),
        "{report}"
    );
    assert!(!report.contains("never"), "{report}");
}

#[test]
fn coverage_asks_for_no_failure_of_a_leaf_that_cannot_fail() {
    let folder = Folder::with_tree("<Log message='hello'/>").file("tree.scenario.yaml", "");
    let report = folder.btx(&["test", "--coverage"]).stdout;
    assert!(
        report.contains("1 of 1 nodes, and 0 of 0 outcomes"),
        "{report}"
    );
}

#[test]
fn check_takes_the_trees_below_a_folder_and_passes_over_other_xml() {
    let folder = repository().file("trees/more/b.xml", tree_xml("<Drvie/>"));
    assert_eq!(
        folder.check(&[".", "--leaves=leaves.yaml"]),
        ["error unknown-node 1"]
    );
    assert_eq!(folder.btx(&["check", "test"]).code, 2);
}

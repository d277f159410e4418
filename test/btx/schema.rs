//! `btx schema`, against validators that are not ours.

use std::process::Command;

use crate::{
    folder::Folder,
    support::{program, project},
};

/// Tells of each file whether it fits the schema.
fn validator(kind: &str) -> Option<impl Fn(&str) -> bool> {
    let is_tree = kind == "tree";
    let validator = program(if is_tree {
        "xmlschema-validate"
    } else {
        "check-jsonschema"
    })?;
    let schema = Folder::new().btx(&["schema", kind, "--nav2"]).stdout;
    Some(move |text: &str| {
        let file = if is_tree { "file.xml" } else { "file.yaml" };
        let folder = Folder::new().file("schema", &schema).file(file, text);
        let option = if is_tree { "--schema" } else { "--schemafile" };
        let mut command = Command::new(&validator);
        let command = command
            .args([option, "schema", file])
            .current_dir(folder.path(""));
        command.output().unwrap().status.success()
    })
}

fn shipped(path: &str) -> String {
    std::fs::read_to_string(project(path)).unwrap()
}

#[test]
fn each_schema_takes_a_real_file_and_refuses_a_misspelt_key() {
    for (kind, file, right, wrong) in [
        (
            "leaves",
            "config/nav2_leaves.yaml",
            "on_result:",
            "on_reslut:",
        ),
        (
            "scenario",
            "trees/patrol.scenario.yaml",
            "duration:",
            "duraton:",
        ),
        ("rules", "trees/patrol.rules.yaml", "never:", "nevre:"),
        ("tree", "trees/patrol.xml", "code=", "cdoe="),
    ] {
        let Some(fits) = validator(kind) else { return };
        let text = shipped(file);
        assert!(fits(&text), "{file}");
        assert!(!fits(&text.replace(right, wrong)), "{file}");
    }
}

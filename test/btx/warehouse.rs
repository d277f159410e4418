//! The warehouse example's own tests, against mistakes that people make.

use std::fs;

use crate::{
    folder::{Folder, Run},
    support::project,
};

/// `btx test` on a copy in which each text is replaced once.
fn tested_with(edits: &[(&str, &str)], options: &[&str]) -> Run {
    let (mut folder, mut made) = (Folder::new(), 0);
    for file in fs::read_dir(project("examples/warehouse")).unwrap() {
        let name = file.unwrap().file_name().into_string().unwrap();
        if !name.ends_with(".xml") && !name.ends_with(".yaml") {
            continue;
        }
        let mut text = fs::read_to_string(project("examples/warehouse").join(&name)).unwrap();
        if ["warehouse.xml", "leaves.yaml"].contains(&&*name) {
            for (right, wrong) in edits {
                made += text.matches(right).count();
                text = text.replace(right, wrong);
            }
        }
        folder = folder.file(&name, text);
    }
    assert_eq!(made, edits.len(), "{edits:?} does not fit the example");
    folder.btx(&[&["test"], options].concat())
}

#[test]
fn as_it_is_shipped_it_passes() {
    let run = tested_with(&[], &[]);
    assert!(run.code == 0 && run.stdout.contains("5 passed"), "{run:#?}");
}

#[test]
fn its_tree_is_clean() {
    let [tree, leaves] =
        ["warehouse.xml", "leaves.yaml"].map(|it| project("examples/warehouse").join(it));
    let [tree, leaves] = [&tree, &leaves].map(|path| path.to_str().unwrap());
    assert_eq!(Folder::new().check(&[tree, "--leaves", leaves]), [""; 0]);
}

/// By a rule or an expectation, and not because a file is refused.
#[track_caller]
fn is_caught(edits: &[(&str, &str)]) {
    // A search that will not find this mistake need not be finished.
    let run = tested_with(edits, &["--max-states=300"]);
    let is_refuted = run.stdout.contains("broken: ") || run.stdout.contains("unmet");
    assert!(run.code == 1 && is_refuted, "{edits:?}: {run:#?}");
}

#[test]
fn a_sequence_for_a_reactive_sequence_is_caught() {
    is_caught(&[
        (r#"<ReactiveSequence name="fetch">"#, "<Sequence>"),
        (
            "</ReactiveSequence>\n        </Sequence>\n      </ForEach>",
            "</Sequence></Sequence></ForEach>",
        ),
    ]);
    is_caught(&[
        (
            r#"<ReactiveSequence name="deliver">"#,
            r#"<Sequence name="deliver">"#,
        ),
        (
            "y=\"1\"/>\n      </ReactiveSequence>",
            r#"y="1"/></Sequence>"#,
        ),
    ]);
}

#[test]
fn a_missing_resource_is_caught() {
    is_caught(&[("name: pick\n    uses: [motion]", "name: pick")]);
    is_caught(&[("name: dock\n    uses: [motion]", "name: dock")]);
}

#[test]
fn a_wrong_guard_is_caught() {
    is_caught(&[(
        "success_if: response.success",
        "success_if: '!response.success'",
    )]);
    is_caught(&[("@charge > 0.25", "@charge >= 0.25")]);
    is_caught(&[("message.percentage", "1 - message.percentage")]);
}

#[test]
fn a_wrong_step_is_caught() {
    is_caught(&[(r#"num_attempts="2""#, r#"num_attempts="1""#)]);
    is_caught(&[("distance(it, here)", "-distance(it, here)")]);
    is_caught(&[("missed = append(missed,", "picked = append(picked,")]);
}

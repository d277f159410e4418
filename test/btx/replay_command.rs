//! `btx replay`, of recordings that `btx sim` has made.

use std::fs;

use crate::{
    folder::{Folder, Run},
    support::project,
};

const TREE: &str = r#"<root BTCPP_format="4" main_tree_to_execute="Main">
  <include path="parts/visit.xml"/>
  <BehaviorTree ID="Main">
    <ReactiveSequence>
      <ScriptCondition name="safe" code="!stop"/>
      <Sequence>
        <Script code="far := 2"/>
        <SubTree ID="Visit" place="dock" x="{far}" code="{code}"/>
        <Sleep name="rest" msec="300"/>
        <Drive name="home" place="home" x="0"/>
      </Sequence>
    </ReactiveSequence>
  </BehaviorTree>
</root>"#;

const VISIT: &str = r#"<root BTCPP_format="4">
  <BehaviorTree ID="Visit">
    <RetryUntilSuccessful num_attempts="2">
      <Timeout msec="2000"><Drive place="{place}" x="{x}" code="{code}"/></Timeout>
    </RetryUntilSuccessful>
  </BehaviorTree>
</root>"#;

const LEAVES: &str = "version: 1
leaves:
  Drive:
    action: patrol_msgs/action/Drive
    name: drive
    inputs: {place: string, x: double}
    outputs: {code: int}
    goal: {place: place, x: x}
";

const WORLD: &str = "
blackboard: {stop: false}
leaves:
  Drive: [{duration: 1, outcome: FAILURE, reason: blocked, outputs: {code: 7}}, {duration: 0.5}, {duration: 60}]
changes:
  - {at: 2.5, do: pause}
  - {at: 3.5, do: resume}
  - {at: 4, blackboard: {stop: true}}
";

/// A folder with nothing but the recording.
fn incident() -> Folder {
    let folder = Folder::with_tree(TREE)
        .file("parts/visit.xml", VISIT)
        .file("leaves.yaml", LEAVES)
        .file("world.yaml", WORLD);
    let run = btx(
        &folder,
        "sim tree.xml --leaves leaves.yaml --scenario world.yaml --record run.btlog",
    );
    assert_eq!(run.code, 1, "{run:#?}");
    for file in ["tree.xml", "parts/visit.xml", "leaves.yaml", "world.yaml"] {
        fs::remove_file(folder.path(file)).unwrap();
    }
    folder
}

fn btx(folder: &Folder, arguments: &str) -> Run {
    folder.btx(&Vec::from_iter(arguments.split(' ')))
}

#[track_caller]
fn assert_says(run: &Run, code: i32, words: &str) {
    let says = run.stdout.contains(words) || run.stderr.contains(words);
    assert!(
        run.code == code && says,
        "no {code} with {words:?}: {run:#?}"
    );
}

fn replay_with(edits: &[(&str, &str)]) -> Run {
    let edited = |text: &str| {
        edits
            .iter()
            .fold(text.to_owned(), |text, (old, new)| text.replace(old, new))
    };
    assert!(
        edits
            .iter()
            .all(|(old, _)| TREE.contains(old) || VISIT.contains(old))
    );
    let folder = incident()
        .file("new.xml", edited(TREE))
        .file("parts/visit.xml", edited(VISIT));
    btx(&folder, "replay run.btlog --with new.xml")
}

#[test]
fn a_recording_replays_with_no_other_file() {
    let run = btx(&incident(), "replay run.btlog");
    assert_says(
        &run,
        0,
        r#"at 3.000 s FAILURE in ScriptCondition "safe" (tree.xml:5:8)"#,
    );
    assert!(run.stdout.starts_with("the same: ") && run.stderr.is_empty());
}

#[test]
fn an_edit_that_changes_nothing_for_this_run_is_the_same() {
    for edit in [
        (
            "<Sequence>",
            r#"<Sequence name="job"><Log message="off"/><Script code="n := 1"/>"#,
        ),
        (r#"msec="2000""#, r#"msec="1200""#),
        (
            r#"<Script code="far := 2"/>"#,
            r#"<ForceSuccess><Script code="far := 1 + 1"/></ForceSuccess>"#,
        ),
        (r#"name="home""#, r#"name="back""#),
    ] {
        assert_says(&replay_with(&[edit]), 0, "the same");
    }
}

#[test]
fn an_edited_tree_is_followed_to_its_first_difference() {
    for (edit, difference) in [
        (
            (r#"msec="2000""#, r#"msec="800""#),
            "at 0.800 s, in tick 81: the replay halts Drive (parts/visit.xml:4:",
        ),
        (
            (r#"num_attempts="2""#, r#"num_attempts="1""#),
            "at 1.000 s, in tick 101: the recording ticks Drive",
        ),
        (
            (r#"msec="300""#, r#"msec="200""#),
            r#"at 1.700 s, in tick 171: the replay starts Drive "home""#,
        ),
        (
            ("far := 2", "far := 3"),
            "has 3 in its port `x`, where it had 2",
        ),
        (
            (r#"place="dock""#, r#"place="bay""#),
            r#"has "bay" in its port `place`, where it had "dock""#,
        ),
        (
            ("<Sleep", r#"<Drive name="new" place="a" x="1"/><Sleep"#),
            "and the recording has no such node",
        ),
        (
            ("<Sleep", r#"<Script code="code = 0"/><Sleep"#),
            "the key `code` holds 0, and in the recording 7",
        ),
        (
            ("!stop", "true"),
            r#"at 3.000 s, in tick 301: the replay ticks Drive "home" (new.xml:10:10), and the recording halts it"#,
        ),
    ] {
        assert_says(&replay_with(&[edit]), 1, difference);
    }
    assert_says(
        &replay_with(&[("<Sleep", "<Slep")]),
        2,
        "did you mean `Sleep`?",
    );
}

#[test]
fn an_edited_subtree_is_enough() {
    let folder = incident().file("visit.xml", VISIT.replace("2000", "800"));
    assert_says(
        &btx(&folder, "replay run.btlog --with visit.xml"),
        1,
        "by Timeout (visit.xml:4:",
    );
}

#[test]
fn a_recording_that_the_tree_does_not_bear_out_differs() {
    let folder = incident();
    let lines = fs::read_to_string(folder.path("run.btlog.jsonl")).unwrap();
    for (old, new) in [
        (r#""name":"far","value":2"#, r#""name":"far","value":4"#),
        (r#"["failure","blocked"]"#, r#""S""#),
        (r#""verdict":"FAILURE""#, r#""verdict":"SUCCESS""#),
    ] {
        assert!(lines.contains(old), "{old}");
        fs::write(folder.path("changed"), lines.replace(old, new)).unwrap();
        assert_says(&btx(&folder, "replay changed"), 1, "differs at");
    }
}

#[test]
fn what_a_recording_lacks_is_named() {
    let folder = incident();
    let text = fs::read_to_string(folder.path("run.btlog.jsonl")).unwrap();
    let lines = Vec::from_iter(text.split_inclusive('\n'));
    let gap = lines[2].replace(r#""lost":0"#, r#""lost":9"#);
    for (changed, lack) in [
        (lines[..50].concat(), "it has no ending"),
        (text[..text.len() / 2].to_owned(), "is cut off or damaged"),
        (
            lines[..50].concat() + &lines[51..].concat(),
            "some of the run is missing",
        ),
        (
            lines[..50].concat() + &gap + &lines[51..].concat(),
            "lost events",
        ),
        (
            text.replace(r#"["start","#, r#"["continue","#),
            "went on from a saved state",
        ),
        (
            text.replace(r#"["halt","#, r#"["halt",9999"#),
            "its inputs are damaged",
        ),
        (
            text.replace(r#""replay":{"version":1"#, r#""replay":{"version":2"#),
            "have version 2",
        ),
    ] {
        fs::write(folder.path("changed"), changed).unwrap();
        assert_says(&btx(&folder, "replay changed"), 2, lack);
    }
    fs::remove_file(folder.path("run.btlog.jsonl")).unwrap();
    assert_says(&btx(&folder, "replay run.btlog"), 2, "a .btlog alone");
    let released = project("test/released/sim.btlog");
    assert_says(
        &folder.btx(&["replay", released.to_str().unwrap()]),
        2,
        "earlier versions",
    );
}

#[test]
fn an_incident_becomes_a_test_that_an_edit_can_fail() {
    let folder = incident()
        .file("tree.xml", TREE)
        .file("parts/visit.xml", VISIT);
    assert_says(
        &btx(&folder, "replay run.btlog --scenario stop.scenario.yaml"),
        0,
        "the same",
    );
    let scenario = fs::read_to_string(folder.path("stop.scenario.yaml")).unwrap();
    assert!(scenario.lines().count() < 40, "{scenario}");
    assert_says(&btx(&folder, "test"), 0, "1 passed");
    let folder = folder.file("tree.xml", TREE.replace("!stop", "!stop || true"));
    assert_says(&btx(&folder, "test"), 1, "unmet");
}

#[test]
fn the_warehouses_scenarios_replay_and_give_scenarios_again() {
    let folder = Folder::new();
    for name in ["delivery", "low_battery"] {
        let example = project("examples/warehouse").display().to_string();
        let files = [
            format!("{example}/warehouse.xml"),
            format!("{example}/warehouse.{name}.scenario.yaml"),
        ];
        let run = folder.btx(&[
            "sim",
            &files[0],
            "--scenario",
            &files[1],
            "--record",
            "run.btlog",
        ]);
        assert_says(&run, 0, "as expected");
        let run = btx(
            &folder,
            &format!("replay run.btlog --scenario {name}.scenario.yaml"),
        );
        assert_says(&run, 0, "the same");
    }
    assert_says(&btx(&folder, "test"), 0, "2 passed");
}

#[test]
fn a_hosted_node_replays_without_its_host() {
    let dice = "import random\nimport bt_executor as bt\n\n@bt.function\ndef Roll() -> float:\n    return random.random()\n";
    let tree = r#"<RetryUntilSuccessful num_attempts="-1"><Sequence>
        <Roll result="{r}"/><ScriptCondition code="r > 0.9"/></Sequence></RetryUntilSuccessful>"#;
    let folder = Folder::with_tree(tree).file("dice.py", dice);
    assert_says(
        &btx(&folder, "sim tree.xml --python dice.py --record run.btlog"),
        0,
        "SUCCESS",
    );
    fs::remove_file(folder.path("dice.py")).unwrap();
    assert_says(&btx(&folder, "replay run.btlog"), 0, "the same");
}

#[test]
fn a_run_of_counted_ticks_replays() {
    let world = "{ticks: 6, halt_after: [2], stubs: {A: {kind: action, returns: [RUNNING, RUNNING, FAILURE]}}}";
    let folder = Folder::with_tree("<Sequence><A/></Sequence>").file("s.yaml", world);
    btx(&folder, "sim tree.xml --scenario s.yaml --record run.btlog");
    assert_says(&btx(&folder, "replay run.btlog"), 0, "in 6 ticks");
}

#[test]
fn a_scenario_replaces_no_other_and_tells_of_files_that_have_changed() {
    let command = "replay run.btlog --scenario s.yaml";
    let folder = incident()
        .file("tree.xml", TREE)
        .file("parts/visit.xml", VISIT);
    for _ in 0..2 {
        let run = btx(&folder, command);
        assert!(run.code == 0 && !run.stderr.contains("changed"), "{run:#?}");
    }
    let folder = folder.file("s.yaml", "# edited");
    assert_says(&btx(&folder, command), 2, "s.yaml exists");
    assert_eq!(
        fs::read_to_string(folder.path("s.yaml")).unwrap(),
        "# edited"
    );

    let folder = folder
        .file("tree.xml", TREE.replace("300", "400"))
        .file("parts/visit.xml", VISIT.replace("2000", "800"))
        .file("leaves.yaml", LEAVES.replace("name: drive", "name: go"));
    let run = btx(&folder, "replay run.btlog --scenario new.yaml");
    for file in ["tree.xml", "visit.xml", "leaves.yaml"] {
        assert_says(&run, 0, &format!("{file} has changed since the recording"));
    }
}

//! A service as a guard, and `RosWaitMessage`, in the checker, the simulator and proofs.

use crate::folder::Folder;

const DRIVE: &str = r#"<RosAction name="drive" action_name="drive" type="a/action/B"/>"#;
const LEAVES: &str = "
version: 1
leaves:
  MayMove: {service: std_srvs/srv/Trigger, name: may, period: 0.2, success_if: response.success}
  Confirmed: {wait_message: std_msgs/msg/Bool, name: confirm, queued: true, success_if: message.data}
";

fn service(attributes: &str) -> String {
    format!(
        r#"<RosService name="may" service_name="may" type="std_srvs/srv/Trigger" response.success="{{may}}" {attributes}/>
           <ScriptCondition code="may"/>"#
    )
}

fn guarded(guard: &str) -> Folder {
    Folder::with_tree(&format!(
        "<ReactiveSequence>{guard}{DRIVE}</ReactiveSequence>"
    ))
    .file("leaves.yaml", LEAVES)
}

/// Each way to write the guard, which is called `may`.
fn both_forms() -> [Folder; 2] {
    [
        service(r#"period="0.2""#),
        r#"<MayMove name="may"/>"#.into(),
    ]
    .map(|guard| guarded(&guard))
}

#[track_caller]
fn passes(folder: Folder, scenario: &str) {
    let command = [
        "sim",
        "tree.xml",
        "--leaves=leaves.yaml",
        "--scenario=s.yaml",
    ];
    let run = folder.file("s.yaml", scenario).btx(&command);
    assert!(run.stdout.starts_with("as expected"), "{run:#?}");
}

#[test]
fn a_service_that_would_restart_an_action_is_told_of_period() {
    let run = guarded(&service("")).btx(&["check", "tree.xml"]);
    let said = run.stdout + &run.stderr;
    assert!(
        said.contains("restarting-action") && said.contains(r#"add period="0.2""#),
        "{said}"
    );
    for folder in both_forms() {
        assert_eq!(folder.check(&["tree.xml", "--leaves=leaves.yaml"]), [""; 0]);
    }
}

#[test]
fn a_guards_settings_are_checked() {
    for (attributes, code) in [
        (r#"period="0""#, "bad-literal"),
        (r#"max_age="1""#, "missing-port"),
    ] {
        let found = Folder::with_tree(&format!("<Sequence>{}</Sequence>", service(attributes)))
            .check(&["tree.xml"]);
        assert_eq!(found, [format!("error {code} 1")]);
    }
    for (key, wrong) in [
        ("period", "max_age"),
        ("queued", "period"),
        ("period", "queued"),
    ] {
        let folder = guarded("").file("leaves.yaml", LEAVES.replace(key, wrong));
        let found = folder.check(&["tree.xml", "--leaves=leaves.yaml"]);
        assert!(found[0].starts_with("error bad-leaf"), "{wrong}: {found:?}");
    }
}

#[test]
fn a_simulated_guard_waits_once_and_then_lets_the_action_run_until_it_says_no() {
    let scenario = "
leaves:
  may: {duration: 1, response: {success: true}}
  drive: RUNNING
changes:
  - {at: 5, leaves: {may: {response: {success: false}}}}
expect:
  verdict: FAILURE
  started: [{leaf: drive, at: 1}]
  halted: [{leaf: drive, at: 5}]
";
    both_forms()
        .into_iter()
        .for_each(|folder| passes(folder, scenario));
}

#[test]
fn a_simulated_guard_waits_again_after_a_pause() {
    let scenario = "
leaves:
  may: {duration: 1, response: {success: true}}
  drive: {duration: 3}
changes: [{at: 2, do: pause}, {at: 10, do: resume}]
expect: {started: [{leaf: drive, at: 1}, {leaf: drive, at: 11}]}
";
    both_forms()
        .into_iter()
        .for_each(|folder| passes(folder, scenario));
}

#[test]
fn a_proof_knows_that_a_guard_may_say_no_at_any_tick() {
    let prove = |rules: &str| {
        let leaves = "leaves: {may: {outputs: {response.success: [true, false]}}}";
        let folder = guarded(&service(r#"period="0.2""#)).file(
            "r.yaml",
            format!("blackboard: {{may: true}}\n{leaves}\n{rules}"),
        );
        let verify = folder.btx(&[
            "verify",
            "tree.xml",
            "--rules=r.yaml",
            "--counterexample=out.yaml",
        ]);
        (verify, folder)
    };
    let (run, _) = prove("never: [running('drive') && !may]\npossible: [succeeded('drive')]");
    assert_eq!(run.code, 0, "{run:#?}");
    let (run, folder) = prove("never: [started('drive') && !may]");
    assert_eq!(run.code, 1, "{run:#?}");
    let replay = folder.btx(&["sim", "tree.xml", "--scenario=out.yaml"]);
    assert!(
        replay.code == 1 && (replay.stdout.clone() + &replay.stderr).contains("started('drive')"),
        "{replay:#?}"
    );
}

#[test]
fn a_simulated_wait_takes_its_message_through_its_mapping() {
    let tree = r#"<Sequence>
        <RosWaitMessage name="press" topic_name="button" type="std_msgs/msg/Int32" message.data="{n}" queued="true"/>
        <Confirmed/></Sequence>"#;
    let scenario = "
leaves:
  press: {duration: 4, message: {data: 7}}
  Confirmed: {duration: 2, message: {data: false}}
expect: {verdict: FAILURE, time: 6, blackboard: {n: 7}}
";
    passes(
        Folder::with_tree(tree).file("leaves.yaml", LEAVES),
        scenario,
    );
}

#[test]
fn a_wait_before_an_action_in_a_reactive_parent_is_warned_of() {
    let wait = r#"<RosWaitMessage topic_name="go" type="std_msgs/msg/Empty"/>"#;
    assert_eq!(
        guarded(wait).check(&["tree.xml"]),
        ["warning restarting-action 1"]
    );
}

#[test]
fn a_users_own_leaf_called_ros_wait_message_wins() {
    let leaves = "version: 1\nleaves: {RosWaitMessage: {success_if: false}}";
    let folder = Folder::with_tree("<RosWaitMessage/>").file("leaves.yaml", leaves);
    passes(folder, "expect: {verdict: FAILURE}");
}

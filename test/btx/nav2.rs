//! `--nav2` against Nav2's own node model and trees.

use std::{collections::BTreeMap, fs};

use quick_xml::{Reader, escape::unescape, events::Event};

use crate::{
    folder::{Folder, Run},
    support::shared,
};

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
        let kind = tag.name().as_ref().replace("bidirectional", "inout");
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

type Model = BTreeMap<String, String>;

/// Nav2's model of a distribution, and ours.
fn models(distribution: &str) -> Option<(Model, Model)> {
    let file = shared(&format!("nav2/{distribution}/nav2_tree_nodes.xml"))?;
    let theirs = read_model(&fs::read_to_string(file).unwrap());
    let listed = |options: &[&str]| {
        read_model(
            &Folder::new()
                .btx(&[&["nodes", "--format", "xml"], options].concat())
                .stdout,
        )
    };
    let (mut ours, others) = (listed(&[&format!("--nav2={distribution}")]), listed(&[]));
    ours.retain(|name, _| !others.contains_key(name));
    Some((theirs, ours))
}

#[test]
fn all_65_nodes_have_jazzys_ports_types_and_defaults() {
    assert_equal_to_model("jazzy", 65);
}

#[test]
fn all_81_nodes_have_lyricals_ports_types_and_defaults() {
    assert_equal_to_model("lyrical", 81);
}

/// These two models were written by hand. They have no types, and differ from Nav2's own nodes in
/// the ports listed here: `+` is one that only the node has.
#[test]
fn the_nodes_of_humble_and_kilted_have_their_ports() {
    let humble = "+SmoothPath.server_name +SmoothPath.server_timeout +Spin.is_recovery \
        +TruncatePathLocal.input_path";
    let kilted = "+AssistedTeleop.error_msg +ComputeAndTrackRoute.execution_duration \
        +ComputeAndTrackRoute.server_name +ComputeAndTrackRoute.server_timeout \
        +ComputeRoute.server_name +ComputeRoute.server_timeout +DockRobot.server_name \
        +DockRobot.server_timeout +RemoveInCollisionGoals.server_timeout +SmoothPath.server_name \
        +SmoothPath.server_timeout +UndockRobot.server_name +UndockRobot.server_timeout \
        -ComputeAndTrackRoute.execution_time";
    for (distribution, gaps) in [("humble", humble), ("kilted", kilted)] {
        let Some((theirs, ours)) = models(distribution) else {
            return;
        };
        let only = |sign: &str, one: &Model, other: &Model| -> Vec<String> {
            let kind =
                |model: &Model, name: &str| Some(model.get(name)?.split(' ').next()?.to_owned());
            let names = one
                .keys()
                .filter(|name| kind(one, name) != kind(other, name));
            names.map(|name| format!("{sign}{name}")).collect()
        };
        let found = [only("+", &ours, &theirs), only("-", &theirs, &ours)];
        assert_eq!(found.concat().join(" "), gaps, "{distribution}");
    }
}

#[test]
fn every_shipped_tree_passes_the_check_and_runs_with_its_own_distributions_nodes() {
    let scenario = |leaves: &str| format!("time_limit: 60\nleaves: {{{leaves}}}");
    let path = "{header: {frame_id: map}, poses: [{pose: {position: {x: 1}}}]}";
    let route = format!(
        "ComputeRoute: {{outputs: {{path: {path}, route: {{nodes: [{{position: {{x: 1}}}}]}}}}}}"
    );
    // One tree gives up if the robot is already where the route begins.
    let far = format!("{route}, ArePosesNear: false");
    let goal = "\nblackboard: {goal: '0;map;1;0;0;0;0;0;1'}";
    let folder = Folder::new()
        .file("plain.yaml", scenario(""))
        .file("route.yaml", scenario(&route) + goal)
        .file("far.yaml", scenario(&far) + goal);
    for (distribution, count) in [
        ("humble", 12),
        ("jazzy", 12),
        ("kilted", 14),
        ("lyrical", 15),
    ] {
        let Some(trees) = shared(&format!("nav2/{distribution}/trees")) else {
            return;
        };
        let nodes = format!("--nav2={distribution}");
        let run = folder.btx(&["check", &nodes, trees.to_str().unwrap()]);
        assert_eq!(run.code, 0, "{}{}", run.stdout, run.stderr);
        assert_eq!(trees.read_dir().unwrap().count(), count);
        for tree in trees.read_dir().unwrap() {
            let tree = tree.unwrap().path();
            let xml = fs::read_to_string(&tree).unwrap();
            let scenario = match ["<ComputeRoute", "<ArePosesNear"].map(|tag| xml.contains(tag)) {
                [_, true] => "far.yaml",
                [true, _] => "route.yaml",
                _ => "plain.yaml",
            };
            let tree = tree.to_str().unwrap();
            let run = folder.btx(&["sim", tree, &nodes, "--scenario", scenario, "--format=json"]);
            // Following a point has no end.
            let verdict = if tree.ends_with("follow_point.xml") {
                "RUNNING"
            } else {
                "SUCCESS"
            };
            assert_eq!(run.json()["verdict"], verdict, "{tree}: {}", run.stderr);
        }
    }
}

#[test]
fn the_bare_option_follows_the_sourced_distribution() {
    let folder = Folder::with_tree(r#"<Spin error_msg="{spin_error_msg}"/>"#);
    let code = |sourced: Option<&str>, options: &[&str]| {
        let mut command = folder.command(&[&["check"], options, &["tree.xml"]].concat());
        if let Some(name) = sourced {
            command
                .env("ROS_DISTRO", name)
                .env("AMENT_PREFIX_PATH", folder.path("ros"));
        }
        Run::of(&mut command).code
    };
    assert_eq!(code(None, &["--nav2"]), 2);
    assert_eq!(code(Some("kilted"), &["--nav2"]), 0);
    assert_eq!(code(Some("kilted"), &["--nav2=jazzy"]), 2);
    assert_eq!(code(None, &["--node-set", "nav2-kilted"]), 0);
    let refusal = folder.btx(&["check", "--nav2=iron", "tree.xml"]).stderr;
    assert!(
        refusal.contains("humble, jazzy, kilted, lyrical"),
        "{refusal}"
    );
}

#[track_caller]
fn assert_equal_to_model(distribution: &str, nodes: usize) {
    let Some((theirs, ours)) = models(distribution) else {
        return;
    };
    assert_eq!(
        theirs.keys().filter(|name| !name.contains('.')).count(),
        nodes
    );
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

#[track_caller]
fn passes_on(distribution: &str, tree: &str, scenario: &str) {
    let folder = Folder::with_tree(tree).file("s.yaml", scenario);
    let nodes = format!("--nav2={distribution}");
    let run = folder.btx(&["sim", "tree.xml", &nodes, "--scenario=s.yaml"]);
    assert!(run.stdout.starts_with("as expected"), "{run:#?}");
}

#[test]
fn kilteds_leaves_give_the_text_of_an_error() {
    passes_on(
        "kilted",
        r#"<Spin error_msg="{text}" error_code_id="{code}"/>"#,
        "leaves: {Spin: {outcome: FAILURE, result: {error_code: 703, error_msg: wall}}}\n\
         expect: {verdict: FAILURE, blackboard: {text: wall, code: 703}}",
    );
}

#[test]
fn a_blocked_goal_is_dropped_and_marked_but_one_in_unknown_space_stays() {
    passes_on(
        "kilted",
        r#"<RemoveInCollisionGoals input_goals="{goals}" output_goals="{goals}"
             input_waypoint_statuses="{all}" output_waypoint_statuses="{all}"/>"#,
        "blackboard:
           goals: {goals: [{x: 1}, {x: 2}, {x: 3}]}
           all: [{waypoint_status: 0, waypoint_index: 1, waypoint_pose: {x: 2}}]\n\
         leaves: {RemoveInCollisionGoals: {response: {success: true, costs: [0, 254, 255]}}}\n\
         expect:
           verdict: SUCCESS
           blackboard:
             goals: {goals: [{x: 1}, {x: 3}]}
             all: [{waypoint_status: 2, waypoint_index: 1, waypoint_pose: {x: 2}}]",
    );
}

#[test]
fn an_invalid_path_gives_the_poses_that_are_blocked() {
    passes_on(
        "lyrical",
        r#"<ValidatePath path="{path}" collision_poses="{blocked}"/>"#,
        "blackboard: {path: {poses: [{x: 1}, {x: 2}]}}\n\
         leaves: {ValidatePath: {response: {success: true, is_valid: false, invalid_pose_indices: [1, 7]}}}\n\
         expect: {verdict: FAILURE, blackboard: {blocked: [{x: 2}]}}",
    );
}

#[test]
fn the_tracking_bounds_differ_to_the_left_and_to_the_right() {
    let tree = "<IsWithinPathTrackingBounds max_error_right='0.1' max_error_heading='1'
        tracking_feedback='{track}'/>";
    passes_on("lyrical", tree, "expect: {verdict: SUCCESS}");
    for (left, heading, verdict) in [
        (0.4, 0, "SUCCESS"),
        (-0.4, 0, "FAILURE"),
        (0.0, -2, "FAILURE"),
    ] {
        let off = format!("position_tracking_error: {left}, heading_tracking_error: {heading}");
        let scenario = format!("blackboard: {{track: {{{off}}}}}\nexpect: {{verdict: {verdict}}}");
        passes_on("lyrical", tree, &scenario);
    }
}

//! What crosses between the blackboard and C++ nodes.

use super::*;

fn pose(frame: &str, x: f64) -> Value {
    json!({
        "header": {"stamp": {"sec": 0, "nanosec": 0}, "frame_id": frame},
        "pose": {
            "position": {"x": x, "y": 0.0, "z": 0.0},
            "orientation": {"x": 0.0, "y": 0.0, "z": 0.0, "w": 1.0},
        },
    })
}

#[test]
fn numbers_text_lists_and_messages_cross_both_ways() {
    let Some(cpp) = Cpp::get() else { return };
    let cases = json!({
        "Bool": true, "Int": -7, "Large": u64::MAX, "Real": 0.1, "Text": "é\n", "Gear": 2,
        "Reals": [0.5, -1.5], "Texts": ["a;b", ""], "Time": {"sec": 1, "nanosec": 2},
        "Poses": [pose("a", 1.0), pose("b", 2.0)], "SharedPose": pose("c", 3.0),
    });
    let names = || cases.as_object().unwrap().keys();
    let steps = names().map(|it| format!(r#"<Copy{it} in="{{{it}}}" out="{{{it}_copy}}"/>"#));
    let after = blackboard_after(cpp, &steps.collect::<String>(), cases.clone());
    for name in names() {
        assert_eq!(after[format!("{name}_copy")], cases[name], "{name}");
    }
}

#[test]
fn every_kind_of_field_crosses_and_those_left_out_have_their_defaults() {
    let Some(cpp) = Cpp::get() else { return };
    let before = json!({"w": {"wstring_value": "ハロー😀"}, "s": {
        "bool_values": [true, false], "byte_values": [0, 255], "char_values": [65],
        "float32_values": [0.5], "int8_values": [-128], "uint16_values": [65535],
        "int64_values": [i64::MIN], "uint64_values": [u64::MAX], "string_values": ["x", ""],
        "uint8_values": [], "alignment_check": 5,
    }});
    let steps = r#"<CopySequences in="{s}" out="{t}"/><CopySequences in="{t}" out="{u}"/>
        <CopyWStrings in="{w}" out="{v}"/>"#;
    let after = blackboard_after(cpp, steps, before.clone());
    for (field, value) in before["s"].as_object().unwrap() {
        assert_eq!(&after["u"][field], value, "{field}");
    }
    assert_eq!(after["u"]["int8_values_default"], json!([0, 127, -128]));
    assert_eq!(after["v"]["wstring_value"], before["w"]["wstring_value"]);
}

#[test]
fn a_script_reads_the_message_that_a_node_made_from_a_literal_and_a_key() {
    let Some(cpp) = Cpp::get() else { return };
    let steps = r#"<Plan goal="{goal}" steps="4" path="{path}"/>
        <Script code="x := path.poses[1].pose.position.x"/>"#;
    let after = blackboard_after(cpp, steps, json!({"goal": pose("map", 8.0)}));
    assert_eq!(after["x"], 4.0);
}

#[test]
fn a_port_in_a_subtree_may_name_a_field_of_a_key() {
    let Some(cpp) = Cpp::get() else { return };
    let tree = r#"<root BTCPP_format="4" main_tree_to_execute="Main">
        <BehaviorTree ID="Main"><SubTree ID="Sub" p="{goal}" x="{x}"/></BehaviorTree>
        <BehaviorTree ID="Sub"><CopyReal in="{p.pose.position.x}" out="{x}"/></BehaviorTree></root>"#;
    let run = simulate(cpp, tree, json!({"blackboard": {"goal": pose("map", 8.0)}}));
    assert_eq!(run.json()["blackboard"]["x"], 8.0, "{run:#?}");
}

#[test]
fn a_remapping_to_a_dotted_name_is_read_and_written_by_ports_and_directly() {
    let Some(cpp) = Cpp::get() else { return };
    let tree = r#"<root BTCPP_format="4" main_tree_to_execute="Main">
        <BehaviorTree ID="Main"><Sequence>
          <SubTree ID="Middle" x="{goal.pose.position.x}" a="{arm.a}" b="{arm.b}"/>
          <CopyReal in="{arm.a}" out="{again}"/>
        </Sequence></BehaviorTree>
        <BehaviorTree ID="Middle"><Sequence>
          <DoubleDirectly from="x" to="b"/><SubTree ID="Inner" in="{b}" out="{a}"/>
        </Sequence></BehaviorTree>
        <BehaviorTree ID="Inner"><CopyReal in="{in}" out="{out}"/></BehaviorTree></root>"#;
    let goal = pose("map", 8.0);
    let run = simulate(cpp, tree, json!({"blackboard": {"goal": goal}}));
    let expected = json!({"goal": goal, "arm.a": 16.0, "arm.b": 16.0, "again": 16.0});
    assert_eq!(run.json()["blackboard"], expected, "{run:#?}");
}

#[test]
fn a_message_that_does_not_fit_its_port_is_named_with_its_field() {
    let Some(cpp) = Cpp::get() else { return };
    let scenario = json!({"blackboard": {"when": {"sec": 0.5}}});
    let run = simulate(cpp, r#"<CopyTime in="{when}" out="{copy}"/>"#, scenario);
    assert_says(&run, 3, &["CopyTime", "`when` is no builtin", "`sec`"]);
}

#[test]
fn a_key_keeps_the_type_of_its_port_whatever_kind_of_number_was_stored() {
    let Some(cpp) = Cpp::get() else { return };
    let steps = r#"<CopyReal in="2.5" out="{real}"/><CopyInt in="{whole}" out="{copy}"/>
        <Script code="gear := HIGH"/><CopyGear in="{gear}" out="{a}"/><CopyGear in="LOW" out="{b}"/>"#;
    let after = blackboard_after(cpp, steps, json!({"real": 1, "whole": 3.0}));
    let found = ["real", "copy", "a", "b"].map(|key| after[key].clone());
    assert_eq!(found, [json!(2.5), json!(3), json!(2), json!(1)]);
}

#[test]
fn direct_access_follows_the_remappings_of_subtrees() {
    let Some(cpp) = Cpp::get() else { return };
    let tree = r#"<root BTCPP_format="4" main_tree_to_execute="Main">
        <BehaviorTree ID="Main"><Sequence>
          <Script code="a := 1; gone := 1"/><UnsetDirectly key="gone"/>
          <DoubleDirectly from="a" to="b"/>
          <SubTree ID="Middle" in="{b}" out="{c}"/>
          <SubTree ID="Open" _autoremap="true" own="5"/>
        </Sequence></BehaviorTree>
        <BehaviorTree ID="Middle"><SubTree ID="Inner" x="{in}" y="{out}"/></BehaviorTree>
        <BehaviorTree ID="Inner"><Sequence>
          <DoubleDirectly from="x" to="local"/><Script code="local += 1"/>
          <DoubleDirectly from="local" to="y"/><DoubleDirectly from="@a" to="@d"/>
        </Sequence></BehaviorTree>
        <BehaviorTree ID="Open"><Sequence>
          <DoubleDirectly from="own" to="e"/><DoubleDirectly from="c" to="_private"/>
        </Sequence></BehaviorTree></root>"#;
    let run = simulate(cpp, tree, json!({}));
    let expected = json!({"a": 1, "b": 2.0, "c": 10.0, "d": 2.0, "e": 10.0});
    assert_eq!(run.json()["blackboard"], expected, "{run:#?}");
}

#[test]
fn a_message_on_no_port_has_its_own_type_for_direct_access() {
    let Some(cpp) = Cpp::get() else { return };
    let named = |frame| {
        let mut pose = pose(frame, 0.0);
        pose["__type"] = "geometry_msgs/msg/PoseStamped".into();
        pose
    };
    let steps = r#"<Script code="seen := goal; seen := goals"/><ReadGoalsDirectly/>"#;
    let before = json!({"goal": named("a"), "goals": [named("b"), named("c")]});
    assert_eq!(blackboard_after(cpp, steps, before)["frames"], "ac");
}

#[test]
fn any_other_type_passes_between_nodes_intact_even_through_a_copy() {
    let Some(cpp) = Cpp::get() else { return };
    let steps = r#"<Pack label="first" parcel="{p}"/><Stamp parcel="{p}"/>
        <SetBlackboard value="{p}" output_key="q"/><Unpack parcel="{q}" labels="{a}"/>
        <SetBlackboard value="{p}" output_key="r"/><Pack label="second" parcel="{p}"/>
        <Unpack parcel="{r}" labels="{b}"/><Unpack parcel="{p}" labels="{c}"/>"#;
    let after = blackboard_after(cpp, steps, json!({}));
    let stamped = json!(["first", "stamped"]);
    let found = ["a", "b", "c"].map(|key| after[key].clone());
    assert_eq!(found, [stamped.clone(), stamped, json!(["second"])]);
}

#[test]
fn an_object_is_freed_once_no_key_holds_it() {
    let Some(cpp) = Cpp::get() else { return };
    let tree = r#"<Sequence><Pack label="" parcel="{p}"/><Pack label="" parcel="{p}"/>
        <Slow msec="0"/></Sequence>"#;
    let run = simulate(cpp, tree, json!({}));
    assert_eq!(run.stderr, "a parcel is gone\nthinking\na parcel is gone\n");
}

#[test]
fn a_change_in_place_reaches_the_blackboard() {
    let Some(cpp) = Cpp::get() else { return };
    let after = blackboard_after(cpp, r#"<Append list="{l}"/>"#, json!({"l": [1]}));
    assert_eq!(after["l"], json!([1, 9]));
}

#[test]
fn writing_the_same_value_again_counts_as_an_update_on_both_sides() {
    let Some(cpp) = Cpp::get() else { return };
    let steps = r#"<Script code="ours := 0; theirs := 0"/><Repeat num_cycles="3"><Sequence>
        <CopyText in="same" out="{a}"/><Script code="b := 'same'"/>
        <SkipUnlessUpdated entry="a"><Script code="ours += 1"/></SkipUnlessUpdated>
        <HostedSkipUnlessUpdated entry="b"><Script code="theirs += 1"/></HostedSkipUnlessUpdated>
        </Sequence></Repeat>"#;
    let after = blackboard_after(cpp, steps, json!({}));
    assert_eq!((&after["ours"], &after["theirs"]), (&json!(3), &json!(3)));
}

#[test]
fn two_types_on_one_key_are_a_fault_that_names_both() {
    let Some(cpp) = Cpp::get() else { return };
    let tree = r#"<Sequence><Pack label="" parcel="{p}"/><CopyTime in="{p}"/></Sequence>"#;
    let run = simulate(cpp, tree, json!({}));
    assert_says(
        &run,
        3,
        &["in CopyTime", "`p` is used as builtin_interfaces", "Parcel"],
    );
}

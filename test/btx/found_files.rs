//! Tree files as editors, vendors and people write them.

use std::time::Duration;

use bt_executor::{Cx, Project, Registry, Status, Tree, Value};

use crate::{
    folder::{Folder, Run},
    support::tree_xml,
};

const SETS_DONE: &str = r#"<Script code="@done := 1"/>"#;

fn library(id: &str, body: &str) -> String {
    format!(r#"<root BTCPP_format="4"><BehaviorTree ID="{id}">{body}</BehaviorTree></root>"#)
}

/// The folder's `tree.xml` after the one tick in which it succeeds.
#[track_caller]
fn run(folder: &Folder, id: Option<&str>) -> Tree {
    let built = Project::read(folder.path("tree.xml"))
        .and_then(|project| project.build(&Registry::new(), id));
    let mut tree = built.unwrap_or_else(|problems| panic!("{problems}"));
    assert_eq!(tree.tick(Duration::ZERO).unwrap(), Status::Success);
    tree
}

#[track_caller]
fn assert_sets_done(folder: &Folder) {
    assert_eq!(run(folder, None).get("done"), Some(&Value::Int(1)));
    assert_eq!(folder.check(&["tree.xml", "--given", "done"]), [""; 0]);
}

#[test]
fn a_groot2_project_runs_the_main_tree_of_its_includes() {
    let project = r#"<?xml version="1.0" encoding="UTF-8"?>
        <root BTCPP_format="4" project_name="Project">
          <include path="trees/main.xml"/>
          <include path="trees/sub.xml"/>
          <!-- Description of Node Models (used by Groot) -->
          <TreeNodesModel><Action ID="Unused" editable="true"/></TreeNodesModel>
        </root>"#;
    let main = library("Main", r#"<SubTree ID="Sub"/>"#)
        .replace("<root", r#"<root main_tree_to_execute="Main""#);
    assert_sets_done(
        &Folder::with_tree(project)
            .file("trees/main.xml", main)
            .file("trees/sub.xml", library("Sub", SETS_DONE)),
    );
}

#[test]
fn vendors_attributes_are_ignored() {
    assert_sets_done(&Folder::with_tree(&format!(
        r#"<root BTCPP_format="4"><BehaviorTree ID="Main" _description="" _favorite="true" _subtreeOnly="false">
             <Control ID="Sequence" _collapsed="false" _uid="3" _fullpath="a/b">{SETS_DONE}</Control>
           </BehaviorTree></root>"#
    )));
}

#[test]
fn ids_and_names_may_hold_blanks_and_any_letter() {
    for id in ["Open the gripper", "Añadir café", "巡回"] {
        assert_sets_done(&Folder::with_tree(&format!(
            r#"<root BTCPP_format="4" main_tree_to_execute="Main {id}">
                 <BehaviorTree ID="Main {id}"><SubTree ID="{id}" name="{id}" größe="1"/></BehaviorTree>
                 <BehaviorTree ID="{id}"><Sequence name="{id}">
                   <Repeat num_cycles="{{größe}}">{SETS_DONE}</Repeat>
                 </Sequence></BehaviorTree>
               </root>"#
        )));
    }
}

#[test]
fn several_trees_without_a_main_one_need_an_id_to_run() {
    let folder = Folder::with_tree(&format!(
        r#"<root BTCPP_format="4"><BehaviorTree ID="A"><AlwaysFailure/></BehaviorTree>
           <BehaviorTree ID="B">{SETS_DONE}</BehaviorTree></root>"#
    ));
    assert_eq!(folder.check(&["tree.xml"]), [""; 0]);
    assert_eq!(run(&folder, Some("B")).get("done"), Some(&Value::Int(1)));
    let project = Project::read(folder.path("tree.xml")).unwrap();
    let refusal = project.build(&Registry::new(), None).err().unwrap();
    assert!(refusal.to_string().contains("choose from `A`, `B`"));
}

#[test]
fn scripts_may_hold_raw_operators_and_span_lines() {
    assert_sets_done(&Folder::with_tree(
        "<Script _skipIf='1 > 2' code=\"\n\ta := 1 < 2 && 3 > 2;\n\tb := 1 &lt; 2 &amp;&amp; a\n\tdone := b ? 1 : 0;\n\"/>",
    ));
}

#[test]
fn a_backslash_may_continue_a_line_of_a_script() {
    assert_sets_done(&Folder::with_tree(
        "<Script code='a := 1; \\\r\n  done := a \\\n \\\n ? 1 : 0'/>",
    ));
}

#[test]
fn groots_empty_ports_load_in_format_3() {
    let folder = Folder::with_tree(
        r#"<root BTCPP_format="3"><BehaviorTree>
             <Timeout msec=""><AlwaysSuccess/></Timeout>
           </BehaviorTree></root>"#,
    );
    assert_eq!(folder.check(&["tree.xml"]), ["warning bad-literal 2"]);
}

#[test]
fn a_bom_crlf_a_doctype_and_comments_change_nothing() {
    let saved = |body: &str| {
        let top = "\u{feff}<?xml version='1.0'?>\n<!DOCTYPE root>\n<!-- a -- b <c> -->\n";
        Folder::new().file(
            "tree.xml",
            format!("{top}{}\n<!-- end -->\n\n", tree_xml(body)).replace('\n', "\r\n"),
        )
    };
    assert_sets_done(&saved("\n<!-- x -->\n<Script code='a := 1;\ndone := a'/>"));
    let broken = saved("\n<Script code='a := 1;\nb := )'/>");
    assert_eq!(broken.check(&["tree.xml"]), ["error bad-script 6"]);
}

#[test]
fn a_file_in_another_encoding_is_refused_by_name() {
    let text = format!("\u{feff}{}", tree_xml(SETS_DONE));
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let folder = Folder::new().file("tree.xml", utf16);
    assert_eq!(folder.check(&["tree.xml"]), ["error not-utf8 1"]);
}

#[test]
fn a_users_node_shadows_a_built_in_for_the_engine_and_the_lints() {
    let mut nodes = Registry::new();
    nodes.action("AlwaysFailure", |(): &(), _: &mut Cx| Ok(Status::Success));
    let xml = tree_xml("<Sequence><AlwaysFailure/><AlwaysSuccess/></Sequence>");
    let project = Project::parse("tree.xml", &xml).unwrap();
    assert_eq!(project.lint(&nodes, |_| false).to_string(), "");
    let mut tree = project.build(&nodes, None).unwrap();
    assert_eq!(tree.tick(Duration::ZERO).unwrap(), Status::Success);
}

#[test]
fn a_file_included_along_two_ways_is_read_once() {
    let includes = |path: &str| format!("<root BTCPP_format='4'><include path='{path}'/></root>");
    let main = library("Main", "<SubTree ID='Sub'/>").replace(
        "<BehaviorTree",
        "<include path='a/a.xml'/><include path='b.xml'/><BehaviorTree",
    );
    assert_sets_done(
        &Folder::with_tree(&main)
            .file("a/a.xml", includes("../sub.xml"))
            .file("b.xml", includes("./sub.xml"))
            .file("sub.xml", library("Sub", SETS_DONE)),
    );
}

#[test]
fn an_include_can_start_from_a_ros_package() {
    let main = library("Main", "<SubTree ID='Sub'/>").replace(
        "<BehaviorTree",
        "<include ros_pkg='skills' path='sub.xml'/>\n<BehaviorTree",
    );
    let folder = Folder::with_tree(&main)
        .file("ws/share/ament_index/resource_index/packages/skills", "")
        .file(
            "ws/share/skills/sub.xml",
            library("Sub", "<AlwaysSuccess/>"),
        );
    assert_eq!(folder.check(&["tree.xml"])[0], "error unknown-package 1");
    let mut command = folder.command(&["check", "tree.xml", "package://skills/sub.xml"]);
    let run = Run::of(command.env("AMENT_PREFIX_PATH", folder.path("ws")));
    assert_eq!(run.stdout, "2 files checked: 0 errors, 0 warnings\n");
}

#[test]
fn a_pattern_leaves_out_the_older_copies_in_a_subfolder() {
    let folder = Folder::with_tree("<SubTree ID='Dock'/>")
        .file("trees/dock.xml", library("Dock", "<AlwaysSuccess/>"))
        .file("trees/old/dock.xml", library("Dock", "<AlwaysFailure/>"));
    let check = |trees| folder.check(&["tree.xml", "--tree-dir", trees]);
    assert_eq!(check("trees"), ["warning duplicate-tree 1"]);
    assert_eq!(check("trees/*.xml"), [""; 0]);
    assert!(check("trees/*.xlm").contains(&"error unreadable-file null".into()));
}

#[test]
fn a_subtrees_constant_has_the_type_that_its_model_declares() {
    let folder = Folder::with_tree(
        r#"<root BTCPP_format="4" main_tree_to_execute="Main">
          <BehaviorTree ID="Main"><SubTree ID="Greet" loud="true" room="007"/></BehaviorTree>
          <BehaviorTree ID="Greet">
            <Script _skipIf="!loud || shy" code="@greeted := room"/>
          </BehaviorTree>
          <TreeNodesModel><SubTree ID="Greet">
            <input_port name="loud" type="bool"/>
            <input_port name="shy" type="bool" default="false"/>
            <input_port name="room" type="std::string"/>
          </SubTree></TreeNodesModel>
        </root>"#,
    );
    assert_eq!(run(&folder, None).get("greeted"), Some(&"007".into()));
}

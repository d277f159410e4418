//! What holds for every `btx` command.

use crate::folder::Folder;

#[test]
fn closed_pipes_leave_the_exit_status_as_it_is() {
    let folder = Folder::with_tree(r#"<Sequence><Script code="a := b"/><Unknown/></Sequence>"#);
    for (line, code) in [
        ("bench tree.xml --assume-unknown", 3),
        ("bench tree.xml", 2),
        ("sim tree.xml --assume-unknown --format=json", 3),
        ("sim tree.xml --assume-unknown --record run.btlog", 3),
        ("log run.btlog", 0),
        ("check tree.xml", 2),
        ("graph tree.xml --assume-unknown", 0),
        ("nodes", 0),
        ("--help", 0),
        ("nonsense", 2),
    ] {
        let (reader, closed) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = folder.command(&Vec::from_iter(line.split(' ')));
        command.stdout(closed.try_clone().unwrap()).stderr(closed);
        assert_eq!(command.status().unwrap().code(), Some(code), "{line}");
    }
}

#[test]
fn a_file_without_a_main_tree_points_to_the_option_that_picks_one() {
    let folder = Folder::with_tree(
        r#"<root BTCPP_format="4">
             <BehaviorTree ID="A"><AlwaysSuccess/></BehaviorTree>
             <BehaviorTree ID="B"><AlwaysSuccess/></BehaviorTree>
           </root>"#,
    );
    for command in ["sim", "graph", "bench"] {
        let run = folder.btx(&[command, "tree.xml"]);
        assert!(
            run.code == 2 && run.stderr.contains("--tree-id"),
            "{run:#?}"
        );
    }
}

//! Finding plugins, refusing bad ones, and what `btx` learns from the good.

use std::fs;

use super::*;

#[test]
fn ports_and_descriptions_reach_btx_nodes() {
    let Some(cpp) = Cpp::get() else { return };
    let plugin = cpp.file("libnodes.so");
    let arguments = ["nodes", "Threaded", "CopyPoses", "--plugin", &plugin];
    let words = [
        "Works on a thread.",
        "How long",
        "20",
        "std::vector<geometry_msgs::msg::PoseStamped>",
    ];
    assert_says(&btx(cpp, &Folder::new(), &arguments), 0, &words);
}

#[test]
fn btx_check_knows_the_ports_and_which_actions_take_time() {
    let Some(cpp) = Cpp::get() else { return };
    let plugin = cpp.file("libnodes.so");
    let check = |body: &str| {
        let arguments = ["check", "tree.xml", "--format=json", "--plugin", &plugin];
        let report = btx(cpp, &Folder::with_tree(body), &arguments).json();
        let found = report["diagnostics"].as_array().unwrap().iter();
        found.map(|it| it["code"].clone()).collect::<Value>()
    };
    assert_eq!(check(r#"<Threaded msecs="1"/>"#), json!(["unknown-port"]));
    assert_eq!(check(r#"<Threaded msec="soon"/>"#), json!(["bad-literal"]));
    assert_eq!(check(r#"<CopyReals in="1;two"/>"#), json!(["bad-literal"]));
    assert_eq!(check(r#"<CopyReals in="1;2"/>"#), json!([]));
    assert_eq!(check(r#"<Misbehave create="crash"/>"#), json!([]));
    let guarded = |guard| {
        check(&format!(
            "<ReactiveSequence>{guard}<Threaded/></ReactiveSequence>"
        ))
    };
    assert_eq!(guarded("<Instant/>"), json!([]));
    assert_eq!(guarded("<CopyInt/>"), json!([]));
    assert_ne!(guarded("<Coroutine/>"), json!([]));
}

#[test]
fn the_example_plans_its_path() {
    let Some(cpp) = Cpp::get() else { return };
    let tree = crate::support::project("examples/cpp_nodes/trees/mow.xml");
    let plugin = format!("--plugin={}", cpp.file("libexample.so"));
    let arguments = ["sim", tree.to_str().unwrap(), "--format=json", &plugin];
    let run = btx(cpp, &Folder::new(), &arguments);
    assert_eq!(run.code, 0, "{run:#?}");
    let end = &run.json()["blackboard"]["path"]["poses"][5]["pose"]["position"];
    assert_eq!(*end, json!({"x": 10.0, "y": 1.0, "z": 0.0}));
}

#[test]
fn a_plugin_is_found_by_file_folder_package_or_bare_name() {
    let Some(cpp) = Cpp::get() else { return };
    let plugin = fs::read(cpp.installed("share/behaviortree_cpp/test_plugin_action.so")).unwrap();
    let folder = Folder::new()
        .file("share/ament_index/resource_index/packages/mine", "")
        .file(
            "share/mine/a/libhelper.so",
            fs::read(cpp.file("libhelper.so")).unwrap(),
        )
        .file("share/mine/a/libmine.so", &plugin)
        .file("lib/mine/b/libmine.so", &plugin)
        .file("lib/libmine.so", &plugin);
    for items in [
        &["lib/libmine.so", "./lib/libmine.so"][..],
        &["share/mine/a"],
        &["package://mine/a/libmine.so"],
        &["mine/a"],
        &["mine/b"],
        &["libmine.so"],
    ] {
        let mut command = folder.command(&["nodes", "PrintVector"]);
        command
            .args(items.iter().map(|item| format!("--plugin={item}")))
            .env("PATH", cpp.search_path())
            .env("AMENT_PREFIX_PATH", folder.path(""))
            .env(
                "LD_LIBRARY_PATH",
                format!("{}:{}", folder.path("lib").display(), libraries()),
            );
        assert_says(&Run::of(&mut command), 0, &["Vector4D"]);
    }
}

#[test]
fn what_cannot_be_loaded_is_refused_with_its_cause() {
    let Some(cpp) = Cpp::get() else { return };
    let sample = cpp.installed("share/behaviortree_cpp/test_plugin_action.so");
    let leaves = "version: 1\nleaves:\n  PrintVector: {service: std_srvs/srv/Empty, name: s}";
    let folder = Folder::new()
        .file("copy.so", fs::read(&sample).unwrap())
        .file("text.so", "x".repeat(100))
        .file("empty/README", "")
        .file("leaves.yaml", leaves);
    let (helper, old) = (cpp.file("libhelper.so"), cpp.file("libfor_version_3.so"));
    for (options, words) in [
        (&["absent/x.so"][..], "there is no plugin absent/x.so"),
        (&["libabsent.so"], "cannot open shared object file"),
        (&["package://absent/x"], "`absent` is not installed"),
        (&["empty"], "no .so file"),
        (&["text.so"], "invalid ELF header"),
        (&[&helper], "BT_PLUGIN_EXPORT"),
        (&[&old], "built for BehaviorTree.CPP 3.8"),
        (&[&sample, "--plugin=copy.so"], "[PrintVector] already"),
        (
            &[&sample, "--leaves=leaves.yaml"],
            "both define `PrintVector`",
        ),
        (&["/bin/true"], "has ended (exit status: 0)"),
    ] {
        let run = btx(cpp, &folder, &[&["nodes", "--plugin"], options].concat());
        assert_says(&run, 2, &[words]);
    }
    let mut without_host = folder.command(&["nodes", "--plugin", &sample]);
    assert_says(&Run::of(without_host.env("PATH", "")), 2, &["bt_cpp_host"]);
}

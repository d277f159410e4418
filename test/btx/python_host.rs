//! Python leaves in the real host, under `btx`. The leaves and most tests are in `test/hosts/python`.

use std::{fs, process::Command};

use bt_executor::{Registry, Tree};
use serde_json::Value;

use crate::{
    folder::{Folder, Run},
    hosted_corpus::{Stubs, replay_all},
    support::{has_packages, has_py_trees, program, project, shared},
};

fn pytest(file: &str) {
    if program("pytest").is_none() || !has_packages(&["test_msgs", "nav_msgs"]) {
        return;
    }
    let mut pytest = Command::new("python3");
    pytest.args(["-m", "pytest", "-q", "-p", "no:cacheprovider"]);
    pytest.arg(project("test/hosts/python").join(file));
    pytest.env("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1");
    let run = Run::of(pytest.env("BTX", env!("CARGO_BIN_EXE_btx")));
    assert!(run.code == 0, "{}{}", run.stdout, run.stderr);
}

#[test]
fn files_load_or_are_refused_with_the_cause() {
    pytest("test_loading.py");
}

#[test]
fn values_cross_by_their_annotations() {
    pytest("test_values.py");
}

#[test]
fn each_kind_of_leaf_ends_fails_and_halts_as_it_should() {
    pytest("test_kinds.py");
}

#[test]
fn py_trees_behaviours_are_leaves() {
    if has_py_trees() {
        pytest("test_behaviours.py");
    }
}

/// The stubs read and write files beside their source.
impl Stubs for Folder {
    fn script(&self, _: &mut Tree, stubs: &Value) {
        fs::write(self.path("stubs.json"), stubs.to_string()).unwrap();
        fs::write(self.path("events"), "").unwrap();
    }

    fn take_events(&self, _: &mut Tree) -> String {
        let events = fs::read_to_string(self.path("events")).unwrap();
        fs::write(self.path("events"), "").unwrap();
        events
    }
}

#[test]
fn every_recorded_case_gives_the_same_trace_with_python_stubs() {
    let (true, Some(path)) = (has_py_trees(), shared("btcpp/corpus.jsonl")) else {
        return;
    };
    let source = fs::read(project("test/hosts/python/corpus_stubs.py")).unwrap();
    let folder = Folder::new().file("stubs.py", source);
    let mut registry = Registry::new();
    let file = folder.path("stubs.py").display().to_string();
    registry.add_hosted(&[&file]).unwrap();
    let xml_of = |case: &Value| case["xml"].as_str().map(Into::into);
    replay_all(&path, &registry, &folder, xml_of, 1496);
}

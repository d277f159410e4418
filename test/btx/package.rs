//! What colcon needs of the manifest.

use std::process::Command;

use serde_json::Value;

/// cargo-ament-build leaves out a program that requires a feature, even a default one.
#[test]
fn colcon_installs_every_program() {
    let metadata = Command::new(env!("CARGO"))
        .args(["metadata", "--no-deps", "--offline", "--format-version=1"])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .output()
        .unwrap();
    let metadata: Value = serde_json::from_slice(&metadata.stdout).unwrap();
    let targets = metadata["packages"][0]["targets"].as_array().unwrap();
    let installed: Vec<_> = (targets.iter())
        .filter(|target| target["kind"][0] == "bin" && target["required-features"].is_null())
        .map(|target| &target["name"])
        .collect();
    assert_eq!(installed, ["bt_executor", "bt_navigator", "btx"]);
}

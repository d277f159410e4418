//! What colcon and rosdep need of the manifests.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use walkdir::WalkDir;

use crate::support::project;

fn metadata(folder: &Path) -> Value {
    let output = Command::new(env!("CARGO"))
        .args(["metadata", "--no-deps", "--offline", "--format-version=1"])
        .current_dir(folder)
        .output()
        .unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{complaint}");
    serde_json::from_slice(&output.stdout).unwrap()
}

/// Links count as files.
fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(folder).into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| !entry.file_type().is_dir());
    files.map(walkdir::DirEntry::into_path)
}

/// What the programs are made of: a file up to its tests, without its comments.
fn code(file: &Path) -> String {
    if file
        .iter()
        .rev()
        .take(2)
        .any(|part| part.to_string_lossy().contains("test"))
    {
        return String::new();
    }
    let text = fs::read_to_string(file).unwrap();
    let is_test = |line: &&str| {
        ["#[cfg(doctest", "mod tests {"]
            .iter()
            .any(|it| line.starts_with(it))
    };
    let is_comment = |line: &&str| ["//", "# "].iter().any(|it| line.trim().starts_with(it));
    let lines = text.lines().take_while(|line| !is_test(line));
    lines.filter(|line| !is_comment(line)).collect()
}

/// cargo-ament-build leaves out a program that requires a feature, even a default one.
#[test]
fn colcon_installs_every_program() {
    let metadata = metadata(&project(""));
    let targets = metadata["packages"][0]["targets"].as_array().unwrap();
    let installed: Vec<_> = (targets.iter())
        .filter(|target| target["kind"][0] == "bin" && target["required-features"].is_null())
        .map(|target| &target["name"])
        .collect();
    assert_eq!(installed, ["bt_executor", "bt_navigator", "btx"]);
}

/// cargo-ament-build installs `src` and the manifest, and nothing else, for packages to depend on.
#[test]
fn the_crate_that_colcon_installs_is_whole() {
    let installed = tempfile::tempdir().unwrap();
    let root = installed.path().join("rust");
    for file in files_in(&project("src")).chain([project("Cargo.toml")]) {
        let copy = root.join(file.strip_prefix(project("")).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(&file, copy).unwrap();
    }
    assert_eq!(metadata(&root)["packages"][0]["name"], "bt_executor");
    let mut count = 0;
    for file in files_in(&root) {
        let code = code(&file).replace("include_bytes!", "include_str!");
        for call in code.split("include_str!").skip(1) {
            let included = file.with_file_name(call.split('"').nth(1).unwrap());
            assert!(included.exists(), "{file:?} needs {included:?}");
            count += 1;
        }
    }
    assert!(count > 0);
}

#[test]
fn package_xml_names_every_interface_package_that_is_used() {
    let mut used = BTreeSet::new();
    for file in files_in(&project("src")) {
        let code = code(&file);
        for folder in ["/msg/", "/srv/", "/action/"] {
            for (start, _) in code.match_indices(folder) {
                let is_in_name = |it: char| it.is_ascii_alphanumeric() || it == '_';
                let package = code[..start].rsplit(|it| !is_in_name(it)).next().unwrap();
                if code[start + folder.len()..].starts_with(char::is_uppercase) {
                    used.insert(package.to_owned());
                }
            }
        }
    }
    assert!(used.contains("bond"), "{used:?}");
    let manifest = fs::read_to_string(project("package.xml")).unwrap();
    let is_named = |package: &str| {
        ["depend", "exec_depend"].map(|tag| manifest.contains(&format!("<{tag}>{package}<")))
            != [false; 2]
    };
    used.retain(|package| !is_named(package));
    // The first has no release to depend on, and the second is a word in a message to users.
    assert_eq!(Vec::from_iter(used), ["btcpp_ros2_interfaces", "package"]);
}

/// rclrs needs in Rust each interface package that `package.xml` has as a `depend`.
#[test]
fn the_readmes_recipe_gets_what_a_stock_ros_may_lack() {
    let [readme, manifest] =
        ["README.md", "package.xml"].map(|name| fs::read_to_string(project(name)).unwrap());
    let (_, recipe) = readme.split_once("## In a ROS workspace").unwrap();
    let (recipe, _) = recipe.split_once("\n## ").unwrap();
    let (generator, _) = manifest.split_once(r#"">rosidl_generator_rs<"#).unwrap();
    let least_version = generator.rsplit('"').next().unwrap();
    for words in ["rustup", least_version, "--packages-up-to bt_executor"] {
        assert!(recipe.contains(words), "{words}");
    }
    let packages = manifest.split("<depend>").skip(1);
    for package in packages.map(|rest| rest.split('<').next().unwrap()) {
        let repository = match package {
            "action_msgs" | "builtin_interfaces" | "rosgraph_msgs" => "rcl_interfaces",
            _ if package.ends_with("_msgs") || package.ends_with("_interfaces") => package,
            _ => continue,
        };
        let clone = format!("/{repository} src/{repository}\n");
        assert!(recipe.contains(&clone), "{package}");
    }
}

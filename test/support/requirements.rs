//! What a test needs from outside the checkout, and saying so when it is absent.
//!
//! `scripts/test` provides all of it but `ros2`, so with `CI=true` an absence is a failure.

use std::env;
use std::io::Write;
use std::path::PathBuf;

/// Says that the calling test is skipped. The caller then returns.
pub fn skip(reason: &str) {
    let thread = std::thread::current();
    let line = format!("SKIPPED {}: {reason}\n", thread.name().unwrap_or("a test"));
    // The test runner captures `eprintln!`, but not the handle.
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

#[track_caller]
fn missing(reason: &str) {
    assert!(env::var("CI").as_deref() != Ok("true"), "{reason}");
    skip(reason);
}

/// A file or folder of the outside test data: `../shared`, or `$BT_TEST_DATA`.
#[track_caller]
pub fn shared(relative: &str) -> Option<PathBuf> {
    let root =
        env::var_os("BT_TEST_DATA").map_or_else(|| super::project("../shared"), PathBuf::from);
    let path = root.join(relative);
    let found = path.canonicalize().ok();
    if found.is_none() {
        let path = path.display();
        missing(&format!("{path} is missing (BT_TEST_DATA moves it)"));
    }
    found
}

/// Whether all these ROS packages are installed.
#[track_caller]
pub fn has_packages(packages: &[&str]) -> bool {
    let absent = packages.iter().find(|package| {
        let marker = format!("share/ament_index/resource_index/packages/{package}");
        search("AMENT_PREFIX_PATH", &marker).is_none()
    });
    if let Some(package) = absent {
        missing(&format!("the ROS package {package} is not installed"));
    }
    absent.is_none()
}

/// A program on `PATH`.
#[track_caller]
pub fn program(name: &str) -> Option<PathBuf> {
    let found = search("PATH", name);
    if found.is_none() {
        missing(&format!("{name} is not on PATH"));
    }
    found
}

/// Whether py_trees is installed, which has this program.
#[track_caller]
pub fn has_py_trees() -> bool {
    program("py-trees-render").is_some()
}

/// The `ros2` command. The sandbox has none, so its absence is a skip in CI too.
pub(super) fn ros2() -> Option<PathBuf> {
    let found = search("PATH", "ros2");
    if found.is_none() {
        skip("the ros2 command is not on PATH");
    }
    found
}

fn search(variable: &str, relative: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os(variable)?)
        .map(|folder| folder.join(relative))
        .find(|path| path.is_file())
}

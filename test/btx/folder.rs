//! Runs `btx` on temporary files.

use std::{
    fs,
    path::PathBuf,
    process::{Command, Stdio},
};

use tempfile::TempDir;

use crate::support::tree_xml;

/// A temporary folder, which is the working directory of the commands run in it.
pub struct Folder(TempDir);

/// What one run of `btx` gave.
#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A folder with a `tree.xml`: a whole file, or the body of its only tree.
    pub fn with_tree(body: &str) -> Self {
        Self::new().file("tree.xml", tree_xml(body))
    }

    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// `btx`, set up as on a machine with no ROS.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_btx"));
        command
            .args(arguments)
            .current_dir(self.0.path())
            .env_remove("AMENT_PREFIX_PATH")
            .env_remove("LD_LIBRARY_PATH")
            .stdin(Stdio::null());
        command
    }

    /// What `btx check` finds, each as `SEVERITY CODE LINE`.
    #[track_caller]
    pub fn check(&self, arguments: &[&str]) -> Vec<String> {
        let run = self.btx(&[&["check", "--format", "json"], arguments].concat());
        let report = run.json();
        assert_eq!(run.code, if report["errors"] == 0 { 0 } else { 2 });
        let brief = |found: &serde_json::Value| {
            assert!(found["help"].is_string(), "{found} has no fix");
            format!("{} {} {}", found["severity"], found["code"], found["line"]).replace('"', "")
        };
        let found = report["diagnostics"].as_array().unwrap();
        found.iter().map(brief).collect()
    }

    #[track_caller]
    pub fn btx(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments))
    }
}

impl Run {
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        let Some(code) = output.status.code() else {
            panic!("btx ended with {}: {stderr}", output.status);
        };
        Self {
            code,
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr,
        }
    }

    /// Standard output, which must be one JSON value.
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

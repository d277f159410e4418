//! A ROS graph that belongs to one test.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

use super::{Middleware, Probe, Process, binary, project, tree_xml, wait_for};

/// Above 101 the DDS ports would fall among Linux's ephemeral ones.
const DOMAINS: RangeInclusive<u16> = 31..=101;

/// A DDS domain of its own, on loopback only, and a folder for files.
/// Declare it before its processes, so that they are dropped first.
pub struct Graph {
    domain: u16,
    folder: TempDir,
    trees: AtomicUsize,
    keystore: Option<PathBuf>,
    _claim: File,
}

impl Graph {
    pub fn new() -> Self {
        Self::leasing(None)
    }

    /// A graph that drops a silent process after `lease`, instead of the middleware's 10 or 20 s.
    pub fn with_lease(lease: Duration) -> Self {
        Self::leasing(Some(lease))
    }

    fn leasing(lease: Option<Duration>) -> Self {
        let (domain, claim) = wait_for("a free ROS domain", || DOMAINS.into_iter().find_map(claim));
        let graph = Self {
            domain,
            folder: TempDir::new().unwrap(),
            trees: AtomicUsize::new(0),
            keystore: None,
            _claim: claim,
        };
        graph.file("dds.xml", Middleware::chosen().profile(lease));
        graph
    }

    /// Processes that start from now on run under SROS2, and only with a valid enclave.
    pub fn enforce(&mut self, keystore: PathBuf) {
        self.keystore = Some(keystore);
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Writes a file, and any folder above it, in [`Self::folder`].
    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Writes [`tree_xml`] of `body` to a new file.
    pub fn tree_file(&self, body: &str) -> PathBuf {
        let number = self.trees.fetch_add(1, Ordering::Relaxed);
        self.file(&format!("tree{number}.xml"), tree_xml(body))
    }

    /// A command whose process will join this graph.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        Middleware::chosen().confine(&mut command, &self.folder().join("dds.xml"));
        command
            .env("ROS_DOMAIN_ID", self.domain.to_string())
            .env("ROS_HOME", self.folder())
            .env("RCUTILS_COLORIZED_OUTPUT", "0")
            .env("PYTHONUNBUFFERED", "1");
        if let Some(keystore) = &self.keystore {
            command
                .env("ROS_SECURITY_KEYSTORE", keystore)
                .env("ROS_SECURITY_ENABLE", "true")
                .env("ROS_SECURITY_STRATEGY", "Enforce");
        }
        command
    }

    /// Starts a Python script of the checkout. It can import the modules in `test/support`.
    #[track_caller]
    pub fn python(&self, script: &str, arguments: &[&str]) -> Process {
        Process::spawn(script, self.python_command(script).args(arguments))
    }

    /// The command that [`Self::python`] runs.
    pub fn python_command(&self, script: &str) -> Command {
        let inherited = std::env::var_os("PYTHONPATH");
        let inherited = inherited.iter().flat_map(std::env::split_paths);
        let path = std::env::join_paths(inherited.chain([project("test/support")])).unwrap();
        let mut command = self.command("python3");
        command.arg(project(script)).env("PYTHONPATH", path);
        command
    }

    /// A command for a [`binary`], ending in `--ros-args` and the JSON object `parameters`.
    pub fn node_command(&self, program: &str, parameters: &Value) -> Command {
        let mut command = self.command(binary(program));
        command.arg("--ros-args");
        for (name, value) in parameters.as_object().expect("parameters are an object") {
            command.arg("-p").arg(format!("{name}:={value}"));
        }
        command
    }

    /// Starts `bt_executor` on [`tree_xml`] of `body`.
    #[track_caller]
    pub fn executor(&self, body: &str, mut parameters: Value) -> Process {
        parameters["tree_file"] = self.tree_file(body).to_str().into();
        let mut command = self.node_command("bt_executor", &parameters);
        Process::spawn("bt_executor", &mut command)
    }

    #[track_caller]
    pub fn probe(&self) -> Probe {
        Probe::new(self.python("test/support/probe.py", &[]))
    }
}

/// The lock keeps other tests and the demo out. The port shows anyone else who is there already.
fn claim(domain: u16) -> Option<(u16, File)> {
    let path = format!("/tmp/bt_executor-domain-{domain}.lock");
    let file = File::open(&path).or_else(|_| File::create(&path)).ok()?;
    file.try_lock().ok()?;
    let first_discovery_port = 7410 + 250 * domain;
    let udp_sockets = fs::read_to_string("/proc/net/udp").unwrap_or_default();
    let in_use = (0..8).any(|participant| {
        udp_sockets.contains(&format!(":{:04X} ", first_discovery_port + 2 * participant))
    });
    (!in_use).then_some((domain, file))
}

//! The real `ros2` command, where there is one.

use std::env;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use super::{Graph, Process, binary, project, requirements, wait_for};

/// `ros2` on a test's graph, with this build laid out as `colcon build` would install it.
pub struct Ros2<'a> {
    graph: &'a Graph,
    program: PathBuf,
    prefixes: Vec<PathBuf>,
}

impl<'a> Ros2<'a> {
    /// Says that the test is skipped if there is no `ros2`.
    pub fn find(graph: &'a Graph) -> Option<Self> {
        let program = requirements::ros2()?;
        let prefix = graph.folder().join("install");
        graph.file(
            "install/share/ament_index/resource_index/packages/bt_executor",
            "",
        );
        let link = |original: PathBuf, folder: &str| {
            let folder = prefix.join(folder);
            std::fs::create_dir_all(&folder).unwrap();
            symlink(&original, folder.join(original.file_name().unwrap())).unwrap();
        };
        link(binary("bt_executor"), "lib/bt_executor");
        link(binary("bt_navigator"), "lib/bt_executor");
        // `ros2 launch` does not look inside a folder that is a link.
        for file in project("launch").read_dir().unwrap() {
            link(file.unwrap().path(), "share/bt_executor/launch");
        }
        Some(Self {
            graph,
            program,
            prefixes: vec![prefix],
        })
    }

    /// Lets it find the packages of another prefix too.
    pub fn with_prefix(mut self, prefix: PathBuf) -> Self {
        self.prefixes.push(prefix);
        self
    }

    /// Starts `ros2` with these blank-separated words, then `rest`.
    #[track_caller]
    pub fn start(&self, words: &str, rest: &[&str]) -> Process {
        let sourced = env::var_os("AMENT_PREFIX_PATH").unwrap();
        let prefixes = self.prefixes.iter().cloned();
        let prefixes = env::join_paths(prefixes.chain(env::split_paths(&sourced))).unwrap();
        let mut command = self.graph.command(&self.program);
        command.args(words.split(' ')).args(rest);
        command.env("AMENT_PREFIX_PATH", prefixes);
        command.env("TMPDIR", self.graph.folder());
        Process::spawn(&format!("ros2 {words}"), &mut command)
    }

    /// Runs a verb that looks a node up, and returns its output. It starts no daemon, which would
    /// outlive the test, and so may have to try again until it has discovered the node.
    #[track_caller]
    pub fn ask_node(&self, words: &str) -> String {
        wait_for("ros2 to discover the node", || {
            let ros2 = self.start(words, &["--no-daemon"]);
            ros2.wait();
            Some(ros2.output()).filter(|output| !output.contains("Node not found"))
        })
    }
}

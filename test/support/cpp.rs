//! The C++ host and the plugins of `test/hosts/cpp`, which are built on first use.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

pub struct Cpp {
    built: PathBuf,
    btcpp: PathBuf,
}

impl Cpp {
    #[track_caller]
    pub fn get() -> Option<&'static Self> {
        static BUILT: OnceLock<Cpp> = OnceLock::new();
        let is_possible = super::program("cmake").is_some() && super::has_packages(&["test_msgs"]);
        is_possible.then(|| BUILT.get_or_init(|| Self::build("None")))
    }

    /// `build_type` is CMake's.
    pub fn build(build_type: &str) -> Self {
        let mut script = Command::new("python3");
        script.arg(super::project("scripts/sandbox/cpp_host.py"));
        let output = script.arg(build_type).stderr(Stdio::inherit()).output();
        let output = String::from_utf8(output.unwrap().stdout).unwrap();
        let (built, btcpp) = output.trim().split_once('\n').expect("the C++ host builds");
        Self {
            built: built.into(),
            btcpp: btcpp.into(),
        }
    }

    /// A value for `PATH` on which the host is found.
    pub fn search_path(&self) -> OsString {
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let folders = [self.built.join("host")].into_iter();
        std::env::join_paths(folders.chain(std::env::split_paths(&inherited))).unwrap()
    }

    /// One of the files that were built, such as `libnodes.so`.
    pub fn file(&self, name: &str) -> String {
        text(&self.built.join(name))
    }

    /// A path in BehaviorTree.CPP's installation.
    pub fn installed(&self, path: &str) -> String {
        text(&self.btcpp.join(path))
    }
}

fn text(path: &Path) -> String {
    path.to_str().unwrap().into()
}

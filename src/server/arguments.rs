//! The command line of this process, for rclrs and for the hosts.

use std::{fs::File, io::Write, os::fd::AsRawFd, sync::OnceLock};

use rustix::fs::{MemfdFlags, memfd_create};

use super::Refusal;
use crate::{
    ros::arguments::{CommandLine, Overrides},
    value::Value,
};

struct Given {
    overrides: Overrides,
    for_hosts: Vec<String>,
    /// The overrides as a parameter file. It is in memory, so a kill leaves nothing behind.
    _file: File,
}

static GIVEN: OnceLock<Given> = OnceLock::new();

/// Reads the parameter files, and gives the arguments of the node's context.
pub(super) fn take(line: &CommandLine, suffixes: &[&str]) -> Result<Vec<String>, Refusal> {
    let overrides = line.overrides(suffixes)?;
    // rclrs would panic.
    if !matches!(
        overrides.values.get("use_sim_time"),
        None | Some(Value::Bool(_))
    ) {
        return Err("use_sim_time must be true or false".into());
    }
    let mut file = File::from(memfd_create("bt-parameters", MemfdFlags::CLOEXEC)?);
    file.write_all(overrides.to_file().as_bytes())?;
    let path = format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd());
    let with_file = |words| [words, vec!["--params-file".into(), path.clone()]].concat();
    let given = Given {
        overrides,
        for_hosts: with_file(line.for_other_nodes()),
        _file: file,
    };
    GIVEN.set(given).map_err(|_| "a process can run one node")?;
    Ok(with_file(line.for_context()))
}

/// The parameters that this process was started with, which rclrs cannot list.
pub(super) fn overrides() -> &'static Overrides {
    static NONE: OnceLock<Overrides> = OnceLock::new();
    (GIVEN.get()).map_or_else(|| NONE.get_or_init(Overrides::default), |it| &it.overrides)
}

/// Arguments that give a node of any name this process's namespace, remappings and parameters.
pub(super) fn for_hosts() -> Vec<String> {
    GIVEN.get().map_or_else(Vec::new, |it| it.for_hosts.clone())
}

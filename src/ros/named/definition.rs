//! A named leaf that has been checked, with its scripts parsed. All its nodes share it.

use std::sync::{Arc, OnceLock};

use super::installed::Installed;
use super::port_type::PortType;
use crate::engine::{Direction, Manifest};
use crate::ros::leaves::{Ending, LeafKind, Setting};
use crate::ros::topic::qos::Qos;
use crate::script::{Script, Variable};
use crate::source::{Diagnostic, Location};
use crate::value::{FieldPath, Value};

/// The fields of `executor`, which are named after the node's parameters.
pub(super) const EXECUTOR: [&str; 3] =
    ["server_wait_timeout", "goal_ack_timeout", "cancel_timeout"];

pub(super) struct Definition {
    pub manifest: Manifest,
    /// None for a leaf that only works on its ports.
    pub endpoint: Option<Endpoint>,
    /// Every name that its scripts can use. A [`Variable`] is an index into it.
    pub slots: Vec<Slot>,
    pub fields: Vec<Field>,
    pub settings: Vec<(Setting, Code)>,
    pub hooks: Vec<(Hook, Code)>,
    pub installed: OnceLock<Result<Installed, Vec<Diagnostic>>>,
}

pub(super) struct Endpoint {
    pub role: LeafKind,
    pub type_name: String,
    pub at: Location,
    /// Used unless the input in `name_slot` gives another.
    pub name: Option<Arc<str>>,
    pub name_slot: Option<usize>,
    pub qos: Qos,
}

pub(super) struct Slot {
    pub name: String,
    pub holds: Holds,
}

/// What a name stands for.
pub(super) enum Holds {
    Port(Port),
    /// Kept from run to run, and at first this.
    Memory(Value),
    /// `@name`, a key of the main tree.
    Key,
    /// `feedback`, `result`, `response` or `message`.
    Received,
    /// `reason`: why the leaf fails.
    Reason,
    /// `default`, with the empty value of each output.
    Defaults,
    /// `executor`, with the node's timeouts.
    Executor,
    /// `none`, or a spelling of true or false that the script language lacks.
    Fixed(Value),
    /// A constant of the leaf's type, first named here.
    Constant(Location),
}

pub(super) struct Port {
    /// Its attribute. Scripts may know it by another name.
    pub name: String,
    pub direction: Direction,
    pub port_type: PortType,
    pub at: Location,
    /// Unless that points to a key.
    pub default: Option<Value>,
    pub is_optional: bool,
    pub ignores_empty: bool,
}

/// A script, with its key and its place in the file.
pub(super) struct Code {
    pub script: Script,
    pub key: String,
    pub at: Location,
}

/// One line under `goal`, `request` or `message`.
pub(super) struct Field {
    pub path: FieldPath,
    pub path_at: Location,
    pub source: FieldSource,
}

pub(super) enum FieldSource {
    Code(Code),
    Constant(Value, Location),
}

/// When a script runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Hook {
    Start,
    Feedback,
    On(Ending),
    /// Decides whether an ending is a SUCCESS.
    Verdict(Ending),
    Success,
    Failure,
    Halt,
}

impl Definition {
    pub(super) fn role(&self) -> Option<LeafKind> {
        self.endpoint.as_ref().map(|endpoint| endpoint.role)
    }

    pub(super) fn slot(&self, variable: Variable) -> &Slot {
        &self.slots[variable.0 as usize]
    }

    pub(super) fn hook(&self, hook: Hook) -> Option<&Code> {
        self.hooks
            .iter()
            .find(|(when, _)| *when == hook)
            .map(|(_, code)| code)
    }

    pub(super) fn ports(&self) -> impl Iterator<Item = (usize, &Port)> {
        self.slots
            .iter()
            .enumerate()
            .filter_map(|(index, slot)| match &slot.holds {
                Holds::Port(port) => Some((index, port)),
                _ => None,
            })
    }

    pub(super) fn scripts(&self) -> impl Iterator<Item = &Code> {
        let fields = self.fields.iter().filter_map(|field| match &field.source {
            FieldSource::Code(code) => Some(code),
            FieldSource::Constant(..) => None,
        });
        let settings = self.settings.iter().map(|(_, code)| code);
        fields
            .chain(settings)
            .chain(self.hooks.iter().map(|(_, code)| code))
    }

    pub(super) fn sends_the_time(&self) -> bool {
        let is_timed = |field: &Field| match &field.source {
            FieldSource::Code(code) => code.script.calls_now(),
            FieldSource::Constant(..) => false,
        };
        self.fields.iter().any(is_timed)
            || self
                .settings
                .iter()
                .any(|(_, code)| code.script.calls_now())
    }

    /// Whether it can do its job with no ROS: it has no endpoint, or it copes with silence.
    pub(super) fn runs_offline(&self) -> bool {
        self.endpoint.is_none() || self.hook(Hook::Verdict(Ending::Silent)).is_some()
    }
}

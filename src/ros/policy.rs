//! An SROS2 policy: which endpoints the nodes of one enclave may have.

use std::fmt;

use super::arguments::Names;
use super::leaves::{LeafKind, Unconnected};
use crate::engine::Tree;
use crate::sort::distinct;
use crate::source::Diagnostic;
use crate::xml::escaped;

/// What a node may do with a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Right {
    Publish,
    Subscribe,
    Request,
    Reply,
    Call,
    Execute,
}

impl Right {
    pub const ALL: [Self; 6] = [
        Self::Publish,
        Self::Subscribe,
        Self::Request,
        Self::Reply,
        Self::Call,
        Self::Execute,
    ];

    /// Its attribute in a policy.
    pub fn word(self) -> &'static str {
        match self {
            Self::Publish => "publish",
            Self::Subscribe => "subscribe",
            Self::Request => "request",
            Self::Reply => "reply",
            Self::Call => "call",
            Self::Execute => "execute",
        }
    }

    fn element(self) -> &'static str {
        match self {
            Self::Publish | Self::Subscribe => "topic",
            Self::Request | Self::Reply => "service",
            Self::Call | Self::Execute => "action",
        }
    }

    /// The endpoints behind an action, each with the end of its name.
    fn parts(self) -> Vec<(Self, &'static str)> {
        let (service, topic) = match self {
            Self::Call => (Self::Request, Self::Subscribe),
            Self::Execute => (Self::Reply, Self::Publish),
            _ => return Vec::new(),
        };
        vec![
            (service, "send_goal"),
            (service, "get_result"),
            (service, "cancel_goal"),
            (topic, "feedback"),
            (topic, "status"),
        ]
    }
}

/// The rights of one node, by full name.
pub(crate) struct Profile {
    names: Names,
    rights: Vec<(Right, String)>,
}

impl Profile {
    pub fn new(names: Names) -> Self {
        Self {
            names,
            rights: Vec::new(),
        }
    }

    /// `name` is as the node's code has it, or else a full name with wildcards.
    pub fn allow(&mut self, right: Right, name: &str) -> Result<(), String> {
        if name.starts_with('/') && name.contains(['*', '?']) {
            self.rights.push((right, name.into()));
            return Ok(());
        }
        let resolve = |right: Right, name: &str| {
            (self.names.resolve(name, right.element() == "service")).map(|name| (right, name))
        };
        let whole = resolve(right, name)?;
        let (mut parts, mut is_split) = (Vec::new(), false);
        for (right, part) in right.parts() {
            let name = format!("{}/_action/{part}", whole.1);
            let part = resolve(right, &name)?;
            is_split |= part.1 != name;
            parts.push(part);
        }
        // Before Kilted, people remap an action by its five parts.
        self.rights
            .extend(if is_split { parts } else { vec![whole] });
        Ok(())
    }

    /// Allows what the ROS leaves of a tree use. It gives a warning for each name that it cannot.
    pub fn allow_leaves(&mut self, tree: &Tree) -> Vec<Diagnostic> {
        let mut warnings = Vec::new();
        for (id, leaf) in tree.nodes_of::<Unconnected>() {
            let right = match leaf.kind {
                None => continue,
                Some(LeafKind::Action | LeafKind::Cancel) => Right::Call,
                Some(LeafKind::Service) => Right::Request,
                Some(LeafKind::Publish) => Right::Publish,
                Some(LeafKind::Subscribe | LeafKind::WaitMessage) => Right::Subscribe,
            };
            let name = (leaf.mapping.fixed_name()).ok_or("its name comes from a key".to_owned());
            if let Err(why) = name.and_then(|name| self.allow(right, name)) {
                let (message, word) = (format!("the policy lacks this leaf: {why}"), right.word());
                let help = format!("pass `--allow {word}:NAME` for each name that it can have");
                let warning = Diagnostic::warning("no-endpoint", message).help(help);
                warnings.push(warning.at(tree.outline().node(id).location()));
            }
        }
        warnings
    }

    /// The profile of this node's guardian, which cancels its goals and follows their status.
    pub fn guardian(&self) -> Option<Self> {
        let mut guardian = Self::new(self.names.clone());
        guardian.names.node = "_bt_guardian".into();
        for (right, name) in &self.rights {
            let is_part = |part| name.ends_with(&format!("/_action/{part}"));
            match right {
                Right::Call => guardian.rights.extend([
                    (Right::Request, format!("{name}/_action/cancel_goal")),
                    (Right::Subscribe, format!("{name}/_action/status")),
                ]),
                Right::Request | Right::Subscribe
                    if is_part("cancel_goal") || is_part("status") =>
                {
                    guardian.rights.push((*right, name.clone()));
                }
                _ => {}
            }
        }
        (!guardian.rights.is_empty()).then_some(guardian)
    }
}

/// It is shown as the XML that `ros2 security` reads.
pub(crate) struct Policy {
    pub enclave: String,
    pub profiles: Vec<Profile>,
}

impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
        writeln!(f, "<policy version=\"0.2.0\">\n  <enclaves>")?;
        writeln!(
            f,
            "    <enclave path=\"{}\">\n      <profiles>",
            escaped(&self.enclave)
        )?;
        for Profile { names, rights } in &self.profiles {
            let (namespace, node) = (&names.namespace, &names.node);
            writeln!(f, r#"        <profile ns="{namespace}" node="{node}">"#)?;
            for group in distinct(rights.iter().collect()).chunk_by(|a, b| a.0 == b.0) {
                let (element, word) = (group[0].0.element(), group[0].0.word());
                writeln!(f, r#"          <{element}s {word}="ALLOW">"#)?;
                for (_, name) in group {
                    writeln!(f, "            <{element}>{}</{element}>", escaped(name))?;
                }
                writeln!(f, "          </{element}s>")?;
            }
            writeln!(f, "        </profile>")?;
        }
        writeln!(
            f,
            "      </profiles>\n    </enclave>\n  </enclaves>\n</policy>"
        )
    }
}

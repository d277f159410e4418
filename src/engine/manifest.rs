//! What a node type says about itself. The loader, the lints, the docs and editors all read this.

use std::{borrow::Cow, ops::RangeInclusive, sync::Arc};

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::{
    source::Source,
    value::{Mismatch, PortValue, Type, Value},
};

/// The five kinds of node. Each name is also a tag in XML.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// A leaf that does something.
    Action,
    /// A leaf that only looks.
    Condition,
    /// It has one child or more.
    Control,
    /// It has one child.
    Decorator,
    /// The call of another tree.
    SubTree,
}

impl Kind {
    pub(crate) const ALL: [Self; 5] = [
        Self::Action,
        Self::Condition,
        Self::Control,
        Self::Decorator,
        Self::SubTree,
    ];

    /// Its tag.
    pub fn name(self) -> &'static str {
        match self {
            Self::Action => "Action",
            Self::Condition => "Condition",
            Self::Control => "Control",
            Self::Decorator => "Decorator",
            Self::SubTree => "SubTree",
        }
    }

    pub(crate) fn from_tag(tag: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == tag)
    }

    /// How many child elements its XML may have.
    fn children(self) -> RangeInclusive<usize> {
        match self {
            Self::Control => 1..=usize::MAX,
            Self::Decorator => 1..=1,
            _ => 0..=0,
        }
    }
}

/// Where a node type comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// It is part of the language.
    BuiltIn,
    /// It is built in here but not in BehaviorTree.CPP, so it gives way to a user's of the same ID.
    Extension,
    /// It is part of format 3 alone.
    Format3,
    /// It was added to the registry.
    Added,
    /// It is known from a model or taken on trust, and is a fault when ticked.
    Declared,
}

#[derive(Clone, Debug)]
pub(crate) struct Manifest {
    pub id: String,
    pub kind: Kind,
    pub origin: Origin,
    pub description: String,
    pub ports: Vec<Port>,
    /// Whether a leaf needs the robot, so that a simulation has to play its part.
    pub is_external: bool,
    /// Whether it is a C++ or Python node, which runs in another process.
    pub is_hosted: bool,
    /// Any other number of children is refused.
    pub children: RangeInclusive<usize>,
    /// Any other number of children loads with a warning, and is a fault when ticked.
    pub usable_children: RangeInclusive<usize>,
    /// Whether a leaf can return RUNNING.
    pub is_asynchronous: bool,
    pub guard: Guard,
    /// Whether a closure, a thread or a task is said to remember nothing from run to run.
    pub is_stateless: bool,
    /// Whether it listens to the robot, and in a simulation hears nothing.
    pub senses_robot: bool,
    /// The resources of every node of this type.
    pub uses: Vec<Arc<str>>,
    /// The ports of all nodes in the model that it comes from. Such a name is no typing mistake.
    pub model_ports: Option<Arc<HashSet<String>>>,
    /// The set of nodes in which a replay finds it.
    pub replayed_from: Option<Arc<str>>,
    /// The leaf file that defines it.
    pub leaf_file: Option<Arc<Source>>,
}

/// When an asynchronous leaf is RUNNING only for its first answer, and from then on answers at
/// once, so that a reactive parent does not start it again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Guard {
    Never,
    /// If it has this attribute.
    With(&'static str),
    Always,
}

impl Guard {
    pub fn applies_to(self, element: crate::xml::Element) -> bool {
        match self {
            Self::Never => false,
            Self::With(attribute) => element.attribute(attribute).is_some(),
            Self::Always => true,
        }
    }
}

impl Manifest {
    pub fn new(id: impl Into<String>, kind: Kind, ports: Vec<Port>) -> Self {
        Self {
            id: id.into(),
            kind,
            origin: Origin::Added,
            description: String::new(),
            ports,
            is_external: false,
            is_hosted: false,
            children: kind.children(),
            usable_children: kind.children(),
            is_asynchronous: false,
            guard: Guard::Never,
            is_stateless: false,
            senses_robot: false,
            uses: Vec::new(),
            model_ports: None,
            replayed_from: None,
            leaf_file: None,
        }
    }

    /// Whether a recording has to hold what its nodes do, since a replay cannot run them.
    pub fn is_recorded(&self) -> bool {
        let is_users = matches!(self.origin, Origin::Added | Origin::Declared);
        self.is_external || self.senses_robot || (is_users && self.replayed_from.is_none())
    }

    /// The port that an attribute belongs to: the one of that name, or else a family.
    pub fn port(&self, attribute: &str) -> Option<&Port> {
        let mut families = self.ports.iter().filter(|port| port.is_family);
        let exact = self.ports.iter().find(|port| port.name == attribute);
        exact.or_else(|| {
            families.find(|port| {
                let rest = attribute.strip_prefix(&*port.name);
                rest.is_some_and(|rest| port.name.is_empty() || rest.starts_with('.'))
            })
        })
    }
}

/// Which way a port's value goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// The node reads it.
    Input,
    /// The node writes it.
    Output,
    /// The node does both.
    InOut,
}

/// What happens if a tree leaves out a port that has no default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Need {
    /// Nothing. The node also copes with a key that has no value.
    Optional,
    /// A warning at load, and a fault when it is read.
    AtTick,
    /// An error at load.
    AtLoad,
}

/// The description of one port.
#[derive(Clone, Debug)]
pub struct Port {
    pub(crate) name: Cow<'static, str>,
    pub(crate) direction: Direction,
    pub(crate) type_name: Cow<'static, str>,
    /// What it declares for its key.
    pub(crate) declared: Type,
    /// As a tree would write it, so it can be `{key}`.
    pub(crate) default: Option<String>,
    pub(crate) description: String,
    pub(crate) need: Need,
    /// Turns a literal's text into the value that is stored.
    pub(crate) read_literal: fn(&Value) -> Result<Value, Mismatch>,
    /// Whether a bad literal is only a warning, because BehaviorTree.CPP loads it.
    pub(crate) is_lenient: bool,
    /// Whether it also stands for `name.anything`. With no name it stands for every attribute.
    pub(crate) is_family: bool,
    /// What format 3 calls it.
    pub(crate) old_names: &'static [&'static str],
}

fn read_as<T: PortValue>(text: &Value) -> Result<Value, Mismatch> {
    T::from_value(text).map(T::into_value)
}

impl Port {
    /// An optional port that has no default.
    pub fn new<T: PortValue>(name: impl Into<Cow<'static, str>>, direction: Direction) -> Self {
        Self {
            name: name.into(),
            direction,
            type_name: T::TYPE_NAME.into(),
            declared: T::TYPE,
            default: None,
            description: String::new(),
            need: Need::Optional,
            read_literal: read_as::<T>,
            is_lenient: false,
            is_family: false,
            old_names: &[],
        }
    }

    /// Makes a tree that leaves it out an error.
    pub fn required(self) -> Self {
        self.needed(Need::AtLoad)
    }

    pub(crate) fn needed(self, need: Need) -> Self {
        Self { need, ..self }
    }

    /// Takes every attribute, for a node of which nothing is known.
    pub(crate) fn any() -> Self {
        Self::new::<Value>("", Direction::InOut).family()
    }

    pub(crate) fn family(self) -> Self {
        Self {
            is_family: true,
            ..self
        }
    }

    /// Gives it a default, as a tree would write it.
    pub fn with_default(self, default: impl ToString) -> Self {
        Self {
            default: Some(default.to_string()),
            ..self
        }
    }

    /// Gives it a description.
    pub fn described(self, description: &str) -> Self {
        Self {
            description: description.trim().into(),
            ..self
        }
    }
}

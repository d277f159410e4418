//! The node types that trees may use.

use std::{ops::RangeInclusive, sync::Arc};

use foldhash::HashMap;

use super::{
    Behavior, Build, Control, Cx, Decorator, Format, Kind, Manifest, Origin, Port, Ports,
    StatefulAction, Tick, action::Immediate, control, decorator, stateful,
};
use crate::{sort::sort_by_key, source::Diagnostic, value::PortValue};

/// What a factory gives for one element of a tree.
type Built = Result<Box<dyn Behavior>, Diagnostic>;
type Factory = dyn Fn(&mut Build) -> Built + Send + Sync;

/// A type's ID and ports, and the way to make a node of it. Add it with [`Registry::add`].
#[derive(Clone)]
pub struct NodeType {
    pub(crate) manifest: Arc<Manifest>,
    pub(crate) factory: Arc<Factory>,
}

impl NodeType {
    pub(crate) fn new(
        manifest: Manifest,
        factory: impl Fn(&mut Build) -> Built + Send + Sync + 'static,
    ) -> Self {
        Self {
            manifest: Arc::new(manifest),
            factory: Arc::new(factory),
        }
    }

    /// A type whose ports are only known at run time. `factory` is called for each element, and its
    /// error refuses the tree.
    pub fn with_port_list(
        id: &str,
        kind: Kind,
        ports: Vec<Port>,
        factory: impl Fn(&mut Build) -> Built + Send + Sync + 'static,
    ) -> Self {
        Self::new(Manifest::new(id, kind, ports), factory)
    }

    /// A type whose ports and description are those of `P`.
    pub fn with_ports<P: Ports>(
        id: &str,
        kind: Kind,
        factory: impl Fn(P, &mut Build) -> Built + Send + Sync + 'static,
    ) -> Self {
        let factory = Box::new(move |build: &mut Build| factory(build.ports(), build));
        Self::declared(id, kind, P::declare, P::DESCRIPTION, factory)
    }

    /// All that need not be compiled for each type.
    fn declared(
        id: &str,
        kind: Kind,
        ports: fn() -> Vec<Port>,
        description: &str,
        factory: Box<Factory>,
    ) -> Self {
        let (manifest, factory) = (Arc::new(Manifest::new(id, kind, ports())), factory.into());
        Self { manifest, factory }.described(description)
    }

    /// As [`Registry::control`] adds it.
    pub fn control<P: Ports, C: Control>(
        id: &str,
        make: impl Fn(P) -> C + Send + Sync + 'static,
    ) -> Self {
        Self::with_ports(id, Kind::Control, move |ports, _| Ok(control(make(ports))))
    }

    /// As [`Registry::decorator`] adds it.
    pub fn decorator<P: Ports, D: Decorator>(
        id: &str,
        make: impl Fn(P) -> D + Send + Sync + 'static,
    ) -> Self {
        Self::with_ports(id, Kind::Decorator, move |ports, _| {
            Ok(decorator(make(ports)))
        })
    }

    pub(crate) fn stateful<A: StatefulAction>(
        id: &str,
        make: impl Fn() -> A + Send + Sync + 'static,
    ) -> Self {
        Self::with_ports(id, Kind::Action, move |ports, _| {
            Ok(stateful(make(), ports))
        })
        .asynchronous()
    }

    /// A leaf that answers at once. Each node gets its own clone of `body`.
    pub(crate) fn instant<P: Ports>(
        id: &str,
        kind: Kind,
        body: impl FnMut(&P, &mut Cx) -> Tick + Clone + Send + Sync + 'static,
    ) -> Self {
        Self::with_ports(id, kind, move |ports, build| {
            Ok(Box::new(Immediate {
                ports,
                is_stateless: build.manifest.is_stateless,
                body: body.clone(),
            }))
        })
    }

    pub(crate) fn edited(mut self, edit: impl FnOnce(&mut Manifest)) -> Self {
        edit(Arc::make_mut(&mut self.manifest));
        self
    }

    /// Gives it a description.
    pub fn described(self, description: &str) -> Self {
        self.edited(|manifest| manifest.description = description.trim().into())
    }

    /// Marks a leaf that can return RUNNING.
    pub fn asynchronous(self) -> Self {
        self.edited(|manifest| manifest.is_asynchronous = true)
    }

    /// See [`Registry::stateless`].
    pub fn stateless(self) -> Self {
        self.edited(|manifest| manifest.is_stateless = true)
    }

    pub(crate) fn extension(self) -> Self {
        self.edited(|manifest| manifest.origin = Origin::Extension)
    }

    /// Marks a node that listens to the robot, but also runs without one. A proof says so.
    pub fn senses_robot(self) -> Self {
        self.edited(|manifest| manifest.senses_robot = true)
    }

    /// Marks a leaf that needs the robot.
    pub fn external(self) -> Self {
        self.edited(|manifest| manifest.is_external = true)
    }

    /// Says that its nodes depend only on their ports, their children and the tree's time. A
    /// recording then leaves out what they do, and `btx replay` runs them from the
    /// [set](crate::Extensions::named_nodes) of that name. One that needs or senses the robot is
    /// recorded all the same.
    pub fn replayed_from(self, set: &str) -> Self {
        self.edited(|manifest| manifest.replayed_from = Some(set.into()))
    }

    /// With another number of children it loads with a warning, and is a fault when ticked.
    pub fn for_children(self, usable: RangeInclusive<usize>) -> Self {
        self.edited(|manifest| manifest.usable_children = usable)
    }

    /// Adds ports to those that it has.
    pub fn with_more_ports(self, ports: impl IntoIterator<Item = Port>) -> Self {
        self.edited(|manifest| manifest.ports.extend(ports))
    }

    /// Takes a port away. It then reads as one that the tree left out.
    pub fn without_port(self, name: &str) -> Self {
        self.edited(|manifest| manifest.ports.retain(|port| port.name != name))
    }

    /// Gives a port another type, which its literals are then read as.
    pub fn with_port_type<T: PortValue>(self, name: &str) -> Self {
        self.with_port_edited(name, |port| {
            let typed = Port::new::<T>("", port.direction);
            (port.type_name, port.declared) = (typed.type_name, typed.declared);
            port.read_literal = typed.read_literal;
        })
    }

    /// The name that trees use.
    pub fn id(&self) -> &str {
        &self.manifest.id
    }

    pub(crate) fn with_port_edited(self, name: &str, edit: impl Fn(&mut Port)) -> Self {
        self.edited(|manifest| {
            manifest
                .ports
                .iter_mut()
                .filter(|port| port.name == name)
                .for_each(edit)
        })
    }
}

/// The node types that trees may use, by ID. A later one replaces an earlier one of the same ID,
/// even a built-in.
///
/// ```
/// use bt_executor::{Cx, In, Project, Registry, Status, ports};
///
/// ports! { struct IsEven { number: In<i64> } }
///
/// let mut nodes = Registry::new();
/// nodes.condition("IsEven", |p: &IsEven, cx: &mut Cx| Ok((cx.get(p.number)? % 2 == 0).into()));
///
/// let xml = r#"<root BTCPP_format="4"><BehaviorTree><IsEven number="4"/></BehaviorTree></root>"#;
/// let mut tree = Project::parse("even.xml", xml)?.build(&nodes, None)?;
/// assert_eq!(tree.tick(std::time::Duration::ZERO)?, Status::Success);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Registry {
    types: HashMap<String, NodeType>,
    enums: Arc<HashMap<String, f64>>,
}

impl Registry {
    pub(crate) fn empty() -> Self {
        Self {
            types: HashMap::default(),
            enums: Arc::default(),
        }
    }

    /// Adds an action that ends within its tick. Each node gets its own clone of `body`.
    pub fn action<P: Ports>(
        &mut self,
        id: &str,
        body: impl FnMut(&P, &mut Cx) -> Tick + Clone + Send + Sync + 'static,
    ) -> &mut Self {
        self.add(NodeType::instant(id, Kind::Action, body))
    }

    /// Adds a condition. Each node gets its own clone of `body`.
    pub fn condition<P: Ports>(
        &mut self,
        id: &str,
        body: impl FnMut(&P, &mut Cx) -> Tick + Clone + Send + Sync + 'static,
    ) -> &mut Self {
        self.add(NodeType::instant(id, Kind::Condition, body))
    }

    /// Adds an action that takes several ticks. `make` is called once for each node.
    pub fn stateful<A: StatefulAction>(
        &mut self,
        id: &str,
        make: impl Fn() -> A + Send + Sync + 'static,
    ) -> &mut Self {
        self.add(NodeType::stateful(id, make))
    }

    /// Adds a control node. `make` is called once for each node, with its ports.
    pub fn control<P: Ports, C: Control>(
        &mut self,
        id: &str,
        make: impl Fn(P) -> C + Send + Sync + 'static,
    ) -> &mut Self {
        self.add(NodeType::control(id, make))
    }

    /// Adds a decorator. `make` is called once for each node, with its ports.
    pub fn decorator<P: Ports, D: Decorator>(
        &mut self,
        id: &str,
        make: impl Fn(P) -> D + Send + Sync + 'static,
    ) -> &mut Self {
        self.add(NodeType::decorator(id, make))
    }

    /// Says that the closure, thread or task that was added as `id` remembers nothing from one run
    /// to the next, so that a tree that holds it can be saved. A thread or a task that was running
    /// starts again when it is restored.
    pub fn stateless(&mut self, id: &str) -> &mut Self {
        match self.types.get(id).cloned() {
            Some(found) => self.add(found.stateless()),
            None => self,
        }
    }

    /// Gives a number a name that scripts, `Switch` cases and integer ports can use.
    pub fn enum_value(&mut self, name: &str, value: i32) -> &mut Self {
        Arc::make_mut(&mut self.enums).insert(name.into(), value.into());
        self
    }

    /// Adds a node of any kind.
    pub fn add(&mut self, node_type: NodeType) -> &mut Self {
        self.types.insert(node_type.manifest.id.clone(), node_type);
        self
    }

    pub(crate) fn remove(&mut self, id: &str) {
        self.types.remove(id);
    }

    /// The type that `id` means in a file of that format.
    pub(crate) fn get(&self, id: &str, format: Format) -> Option<&NodeType> {
        self.types
            .get(id)
            .filter(|found| found.manifest.origin != Origin::Format3 || format == Format::Three)
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = &str> {
        self.types.keys().map(String::as_str)
    }

    /// Every type, ordered by ID.
    pub(crate) fn types(&self) -> Vec<&NodeType> {
        let mut types: Vec<_> = self.types.values().collect();
        sort_by_key(&mut types, |&node_type| &*node_type.manifest.id);
        types
    }

    pub(crate) fn enums(&self) -> &Arc<HashMap<String, f64>> {
        &self.enums
    }
}

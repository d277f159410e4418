//! What a node type's factory works with: one element, with its attributes bound to keys.

use std::{any::Any, sync::Arc};

use super::{
    Access, Blackboard, Direction, FieldLink, FieldNotes, Key, KeyUse, Manifest, NodeId, Port,
    Ports, Resources, ScopeId,
};
use crate::{
    script::{Dialect, Kinds, Script},
    source::{Diagnostic, Diagnostics, Location},
    value::Value,
    xml::{Attribute, Element},
};

/// The version of BehaviorTree.CPP's XML that a file is read as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Three,
    Four,
}

/// The key's name, if `text` points to one. `{=}` means a key named like the port.
pub(crate) fn pointer<'a>(text: &'a str, port: &'a str, format: Format) -> Option<&'a str> {
    let text = text.trim_matches(' ');
    let text = text
        .strip_prefix('$')
        .filter(|_| format == Format::Three)
        .unwrap_or(text);
    match text
        .strip_prefix('{')
        .and_then(|rest| rest.strip_suffix('}'))
    {
        Some("=") => Some(port),
        None if text == "=" => Some(port),
        // JSON, YAML and text with places for values have braces too.
        name => name.filter(|name| {
            !name.is_empty()
                && !name.contains(['"', '{', '}'])
                && !name.contains(": ")
                && !name.contains(":.")
        }),
    }
}

/// What all nodes of a tree add to while it is built.
pub(crate) struct Workshop {
    pub blackboard: Blackboard,
    pub uses: Vec<KeyUse>,
    pub fields: FieldNotes,
    pub problems: Diagnostics,
    pub resources: Resources,
    /// State that several nodes of this tree have in common. Each finds its own by type.
    pub shared: Vec<Arc<dyn Any + Send + Sync>>,
}

/// What a port is connected to.
#[derive(Clone, Debug)]
pub(crate) enum Bound {
    Key(Key),
    /// A literal, already read as the port's type.
    Literal(Value),
}

/// A port that the tree sets, or that has a default.
#[derive(Clone)]
pub(crate) struct Binding<'a> {
    pub port: &'a Port,
    /// None for a default.
    pub attribute: Option<Attribute<'a>>,
    /// The text as it is written, braces included.
    pub text: &'a str,
    pub bound: Bound,
}

impl<'a> Binding<'a> {
    /// The port's name, or for a member of a family its own.
    pub fn name(&self) -> &'a str {
        self.attribute
            .filter(|_| self.port.is_family)
            .map_or(&self.port.name, Attribute::name)
    }
}

/// One element of a tree, as its type's factory sees it.
pub struct Build<'a> {
    pub(crate) element: Element<'a>,
    pub(crate) manifest: &'a Manifest,
    pub(crate) format: Format,
    pub(crate) node: NodeId,
    pub(crate) scope: ScopeId,
    pub(crate) is_guard: bool,
    /// Whether a recording has to hold what this node does.
    pub(crate) is_recorded: bool,
    pub(crate) bindings: Vec<Binding<'a>>,
    pub(crate) workshop: &'a mut Workshop,
}

impl<'a> Build<'a> {
    pub(crate) fn binding(&self, port: &str) -> Option<&Binding<'a>> {
        self.bindings.iter().find(|binding| binding.name() == port)
    }

    /// The key to read or write for a port. A literal gets an entry of its own.
    pub fn port(&mut self, name: &str) -> Key {
        let binding = self.binding(name);
        match binding.map(|binding| (binding.bound.clone(), binding.port.direction)) {
            Some((Bound::Key(key), _)) => key,
            Some((Bound::Literal(value), Direction::Input)) => {
                self.workshop.blackboard.constant(value)
            }
            Some((Bound::Literal(value), _)) => self.workshop.blackboard.anonymous(value),
            None => Key::UNBOUND,
        }
    }

    /// Connects a struct of [`ports!`](crate::ports).
    pub fn ports<P: Ports>(&mut self) -> P {
        P::bind(&mut |name| self.port(name))
    }

    /// The port's text, unless it points to a key.
    pub fn literal(&self, port: &str) -> Option<&'a str> {
        self.binding(port)
            .filter(|binding| matches!(binding.bound, Bound::Literal(_)))
            .map(|binding| binding.text)
    }

    /// A key that the node reads without a port, and that need not have a value.
    pub fn implied_key(&mut self, name: &str) -> Key {
        self.key(name, None, Access::Peek)
    }

    /// Whether a reactive node above it would halt a later branch if it returned RUNNING.
    pub fn is_guard(&self) -> bool {
        self.is_guard
    }

    /// The name of the key that the port points to, as it is written.
    pub(crate) fn key_name(&self, port: &str) -> Option<&'a str> {
        self.binding(port)
            .and_then(|binding| pointer(binding.text, binding.name(), self.format))
    }

    /// Where the port's value is written, or else where the element is.
    pub(crate) fn location(&self, port: &str) -> Location {
        let attribute = self.binding(port).and_then(|binding| binding.attribute);
        attribute.map_or_else(|| self.element.location(), Attribute::value_location)
    }

    /// The key for `name`, noting for the lints and views that this node uses it.
    pub(crate) fn key(&mut self, name: &str, attribute: Option<Attribute>, access: Access) -> Key {
        let key = self.workshop.blackboard.resolve(self.scope, name);
        self.note_use(key, attribute, access);
        key
    }

    /// The key for an input that names a key, or a field of one.
    pub(crate) fn input(
        &mut self,
        name: &str,
        attribute: Option<Attribute>,
        access: Access,
    ) -> Key {
        let key = self.workshop.blackboard.resolve_input(self.scope, name);
        self.note_use(key, attribute, access);
        key
    }

    fn key_use(&self, key: Key, attribute: Option<Attribute>, access: Access) -> KeyUse {
        KeyUse {
            node: self.node,
            key,
            attribute: attribute.map(|attribute| self.element.position_of(attribute)),
            access,
            kinds: Kinds::ANY,
            is_of_field: false,
        }
    }

    pub(crate) fn note_use(&mut self, key: Key, attribute: Option<Attribute>, access: Access) {
        self.note(self.key_use(key, attribute, access));
    }

    fn note(&mut self, mut used: KeyUse) {
        if let Some(input) = self.workshop.blackboard.field_input(used.key) {
            used.key = input.namesake;
            let of_holder = KeyUse {
                key: input.holder,
                access: Access::Read,
                is_of_field: true,
                ..used
            };
            let notes = &mut self.workshop.fields;
            notes
                .inputs
                .push((used.key, self.workshop.blackboard.named(input.holder)));
            notes.reads.push((of_holder, input.path.to_string()));
            self.note(used);
            return self.note(of_holder);
        }
        // Scripts name a key again and again. Looking a short way back keeps this linear.
        if !self
            .workshop
            .uses
            .iter()
            .rev()
            .take(8)
            .any(|earlier| *earlier == used)
        {
            self.workshop.uses.push(used);
        }
    }

    /// Parses an attribute's value as a script.
    pub(crate) fn script(&mut self, attribute: Attribute) -> Result<Script, Diagnostic> {
        let script = self.parse_script(attribute.value()).map_err(|error| {
            Diagnostic::error("bad-script", error.message)
                .at(attribute.locate(error.bytes))
                .help(error.help)
        })?;
        self.note_script(&script, Some(attribute));
        Ok(script)
    }

    /// Notes the keys that a script uses.
    pub(crate) fn note_script(&mut self, script: &Script, attribute: Option<Attribute>) {
        let reads = script.reads().map(|read| (read, Access::Read, Kinds::ANY));
        let writes = script.writes().map(|write| match write.creates {
            true => (write.variable, Access::Write, write.kinds),
            false => (write.variable, Access::Update, write.kinds),
        });
        for (variable, access, kinds) in reads.chain(writes) {
            // An enum's name is no key.
            if !self.workshop.blackboard.name(variable.into()).is_empty() {
                let used = self.key_use(variable.into(), attribute, access);
                self.note(KeyUse { kinds, ..used });
            }
        }
        for (variable, function, position) in script.arguments() {
            let read = self.key_use(variable.into(), attribute, Access::Read);
            (self.workshop.fields.arguments).push((read, function, position));
        }
        for (variable, path) in script.fields() {
            let read = self.key_use(variable.into(), attribute, Access::Read);
            self.workshop.fields.reads.push((read, path.to_string()));
        }
    }

    /// Notes for the lints that an attribute connects its key to a field of that type.
    pub(crate) fn note_field(
        &mut self,
        attribute: Attribute,
        type_name: String,
        blank: Option<Value>,
    ) {
        self.workshop.fields.links.push(FieldLink {
            node: self.node,
            attribute: self.element.position_of(attribute),
            type_name,
            blank,
        });
    }

    pub(crate) fn parse_script(
        &mut self,
        text: &str,
    ) -> Result<Script, crate::script::SyntaxError> {
        Script::parse(text, Dialect::Tree, &mut |name| {
            self.workshop.blackboard.variable(self.scope, name)
        })
    }

    /// Reports a problem and carries on, so that one run shows them all.
    pub(crate) fn report(&mut self, problem: Diagnostic) {
        self.workshop
            .problems
            .push(problem.or_at(self.element.location()));
    }
}

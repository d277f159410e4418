//! Ports that share a key but not a type. The loader refuses only those that BehaviorTree.CPP does.

use foldhash::HashMap;

use super::place_of;
use crate::{
    engine::{Access, KeyUse, Outline, pointer},
    source::{Diagnostic, Diagnostics},
    value::Type,
};

/// The types that cannot be mistaken for each other, however a model spells them.
#[derive(Clone, Copy, PartialEq)]
enum Class<'a> {
    Flag,
    Integer,
    Real,
    Text,
    List,
    /// A message or a class, without its namespace.
    Named(&'a str),
}

impl<'a> Class<'a> {
    /// None for a type that takes anything.
    fn of(type_name: &'a str) -> Option<Self> {
        let is_list = ["vector<", "deque<", "[]"]
            .iter()
            .any(|sign| type_name.contains(sign));
        let last = type_name
            .rsplit([':', '/', '<'])
            .next()?
            .trim_end_matches('>');
        let stem = last
            .trim_end_matches("_t")
            .trim_end_matches(char::is_numeric);
        Some(match stem.strip_prefix("unsigned ").unwrap_or(stem) {
            _ if is_list => Self::List,
            "any" | "Any" | "AnyTypeAllowed" | "object" | "void" | "" => return None,
            // Groot2 writes a message as `Pose_<std::allocator<void> >`.
            _ if type_name.contains("allocator") => {
                return Self::of(type_name.split('<').next()?.trim_end_matches('_'));
            }
            "list" => Self::List,
            "bool" => Self::Flag,
            "int" | "uint" | "unsigned" | "short" | "long" | "size" => Self::Integer,
            "double" | "float" => Self::Real,
            "string" | "wstring" => Self::Text,
            _ => Self::Named(last),
        })
    }
}

/// A mention of a key that gives it a type.
#[derive(Clone, Copy)]
struct Typed<'a> {
    used: &'a KeyUse,
    type_name: &'a str,
    class: Class<'a>,
    /// Whether the loader has already compared it with others of its sort.
    is_enforced: bool,
}

impl<'a> Typed<'a> {
    fn of(outline: &'a Outline, used: &'a KeyUse) -> Option<Self> {
        let node = outline.node(used.node);
        let attribute = node.attribute_of(used)?;
        pointer(attribute.value(), attribute.name(), node.format())?;
        let port = node.manifest().port(attribute.name())?;
        Some(Self {
            used,
            type_name: &port.type_name,
            class: Class::of(&port.type_name)?,
            is_enforced: port.declared != Type::Untyped,
        })
    }

    /// Any type can be read from a string, and a string port only compares or shows a number.
    fn agrees_with(self, other: Self) -> bool {
        let converts = |from: Self, to: Self| {
            let is_scalar = matches!(from.class, Class::Flag | Class::Integer | Class::Real);
            let reads = matches!(to.used.access, Access::Read | Access::Peek);
            (reads && from.class == Class::Text) || (reads && is_scalar && to.class == Class::Text)
        };
        self.class == other.class
            || (self.is_enforced && other.is_enforced)
            || converts(self, other)
            || converts(other, self)
    }
}

pub(super) fn check(outline: &Outline, problems: &mut Diagnostics) {
    let typed = || (outline.uses.iter()).filter_map(|used| Typed::of(outline, used));
    // A key has the type of its first writer, or failing that of its first reader.
    let mut standards = HashMap::default();
    let writers = typed().filter(|typed| typed.used.access == Access::Write);
    for standard in writers.chain(typed()) {
        standards.entry(standard.used.key).or_insert(standard);
    }
    for other in typed() {
        let standard = standards[&other.used.key];
        if standard.agrees_with(other) || problems.is_full_of_warnings() {
            continue;
        }
        let name = outline.keys[other.used.key.index()].1.as_deref();
        let message = format!(
            "`{}` is used as {} here, but as {} at {}",
            name.unwrap_or_default(),
            other.type_name,
            standard.type_name,
            place_of(outline, standard.used),
        );
        problems.push(
            Diagnostic::warning("key-type-conflict", message)
                .at(place_of(outline, other.used))
                .help("use a key of its own for each type"),
        );
    }
}

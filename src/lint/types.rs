//! Ports that share a key but not a type. The loader refuses only those that BehaviorTree.CPP does.

use foldhash::HashMap;

use super::{fields::Links, place_of};
use crate::{
    engine::{Access, FieldLink, KeyUse, Outline, pointer},
    script::Kinds,
    source::{Diagnostic, Diagnostics},
    value::{Type, Value},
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
    field: Option<&'a FieldLink>,
}

impl<'a> Typed<'a> {
    fn of(outline: &'a Outline, used: &'a KeyUse, links: &Links<'a>) -> Option<Self> {
        let node = outline.node(used.node);
        let attribute = node.attribute_of(used).filter(|_| !used.is_of_field)?;
        pointer(attribute.value(), attribute.name(), node.format())?;
        let (port, field) = (node.manifest().port(attribute.name())?, links.get(used));
        let type_name = field.map_or(&*port.type_name, |field| &field.type_name);
        Some(Self {
            used,
            type_name,
            class: Class::of(type_name)?,
            is_enforced: port.declared != Type::Untyped,
            field,
        })
    }

    fn agrees_with(self, other: Self) -> bool {
        self.class == other.class
            || (self.is_enforced && other.is_enforced)
            || self.can_read(other)
            || other.can_read(self)
    }

    fn can_read(self, source: Self) -> bool {
        use Class::*;
        if !matches!(self.used.access, Access::Read | Access::Peek) {
            return false;
        }
        let is_field = self.field.is_some() || source.field.is_some();
        match (source.class, self.class) {
            (Text, _) | (Flag | Integer | Real, Text) => true,
            // Between two C++ ports even these are refused.
            (Flag | Integer, Flag | Integer | Real) => is_field,
            (Integer | Real, Named("Duration" | "Time")) => self.field.is_some(),
            // A Point will do for a Vector3.
            _ => self
                .layout()
                .zip(source.layout())
                .is_some_and(|(a, b)| a == b),
        }
    }

    fn layout(self) -> Option<&'a [Box<str>]> {
        match self.field?.blank.as_ref()? {
            Value::Record(record) => Some(record.layout().fields()),
            _ => None,
        }
    }
}

/// What a write can leave in its key.
pub(super) fn kinds_written(outline: &Outline, used: &KeyUse, links: &Links) -> Kinds {
    let Some(typed) = Typed::of(outline, used, links) else {
        return used.kinds;
    };
    match typed.class {
        Class::Flag | Class::Integer | Class::Real => Kinds::NUMBER,
        Class::Text => Kinds::TEXT,
        Class::List => Kinds::LIST,
        Class::Named(_) if typed.layout().is_some() => Kinds::MESSAGE,
        Class::Named(_) => Kinds::ANY,
    }
}

pub(super) fn check(outline: &Outline, links: &Links, problems: &mut Diagnostics) {
    let typed = || (outline.uses.iter()).filter_map(|used| Typed::of(outline, used, links));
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

//! Keys that are read but never written, or written but never read.

use foldhash::{HashMap, HashSet};

use super::{Outside, built_in, place_of};
use crate::{
    engine::{Access, Format, KeyUse, Kind, NodeView, Outline, ScopeId, pointer},
    script::Function,
    source::{Diagnostic, Diagnostics, nearest},
    xml::Attribute,
};

/// What the whole tree does with one key.
#[derive(Clone, Copy, Default)]
struct Usage {
    is_read: bool,
    is_written: bool,
    /// With `=` or `+=`, which need the key to exist.
    is_updated: bool,
    /// A port makes its key exist.
    has_port: bool,
}

impl Usage {
    fn gets_a_value(self) -> bool {
        self.is_written || (self.is_updated && self.has_port)
    }
}

struct Keys<'a> {
    outline: &'a Outline,
    /// By key.
    usages: Vec<Usage>,
}

pub(super) fn check(outline: &Outline, outside: Outside, problems: &mut Diagnostics) {
    let keys = Keys::of(outline, outside);
    if !keys.has_computed_names() {
        keys.report_unwritten(problems);
    }
    keys.report_unread(problems);
}

impl<'a> Keys<'a> {
    fn of(outline: &'a Outline, outside: Outside) -> Self {
        let initial = outline.keys.iter().map(|(scope, name)| {
            let is_shared = *scope == ScopeId::ROOT
                && match outside {
                    Outside::All => true,
                    Outside::Only(is_given) => name.as_deref().is_some_and(is_given),
                };
            Usage {
                is_read: is_shared,
                is_written: is_shared,
                ..Usage::default()
            }
        });
        let mut usages: Vec<_> = initial.collect();
        for used in &outline.uses {
            let (usage, node) = (&mut usages[used.key.index()], outline.node(used.node));
            // An unknown tree may do anything with what it is handed.
            let is_unknown = node.manifest().kind == Kind::SubTree && node.children().count() == 0;
            match used.access {
                _ if is_unknown => (usage.is_read, usage.is_written) = (true, true),
                Access::Read | Access::Peek => usage.is_read = true,
                Access::Write => usage.is_written = true,
                Access::Update => usage.is_updated = true,
                Access::ReadWrite => (usage.is_read, usage.is_written) = (true, true),
                Access::Remap => continue,
            }
            usage.has_port |= braced_name(node, used).is_some();
        }
        // An input reads one of the two, and a lack of both is reported for the holder.
        for (namesake, holder) in &outline.fields.inputs {
            usages[holder.index()].is_written |= usages[namesake.index()].gets_a_value();
        }
        for (namesake, _) in &outline.fields.inputs {
            usages[namesake.index()].is_written = true;
        }
        Self { outline, usages }
    }

    fn usage(&self, used: &KeyUse) -> Usage {
        self.usages[used.key.index()]
    }

    /// As the node writes it if it is in braces, and else as its owner names it.
    fn name(&self, used: &KeyUse) -> &'a str {
        let own = self.outline.keys[used.key.index()].1.as_deref();
        braced_name(self.outline.node(used.node), used)
            .filter(|_| !used.is_of_field)
            .or(own)
            .unwrap_or_default()
    }

    /// A SetBlackboard whose target's name comes from a key may write any key.
    fn has_computed_names(&self) -> bool {
        let mut uses = self.outline.uses.iter();
        uses.any(|used| self.names_a_target(used) && self.usage(used).gets_a_value())
    }

    fn names_a_target(&self, used: &KeyUse) -> bool {
        let node = self.outline.node(used.node);
        used.access == Access::Read
            && node.format() == Format::Four
            && built_in(node) == Some("SetBlackboard")
            && node.attribute_of(used).map(|port| port.name()) == Some("output_key")
    }

    /// The first use of each key that `is_wrong`. A subtree's element counts once.
    fn first_uses(&self, is_wrong: impl Fn(&KeyUse) -> bool) -> impl Iterator<Item = &'a KeyUse> {
        let (mut keys, mut mentions) = (HashSet::default(), HashSet::default());
        self.outline.uses.iter().filter(move |used| {
            used.attribute.is_some()
                && is_wrong(used)
                && keys.insert(used.key)
                && mentions.insert(self.mention(used))
        })
    }

    /// The same for all calls of a subtree.
    fn mention(&self, used: &KeyUse) -> (u32, u32, Option<u16>, &'a str) {
        let info = self.outline.node(used.node).info();
        (info.document, info.element, used.attribute, self.name(used))
    }

    /// A key of the same blackboard with nearly the same name.
    fn similar(&self, used: &KeyUse, is_fit: impl Fn(Usage) -> bool) -> Option<&'a str> {
        let scope = self.outline.keys[used.key.index()].0;
        let keys = self.outline.keys.iter().zip(&self.usages);
        let names = keys
            .filter(|((owner, _), usage)| *owner == scope && is_fit(**usage))
            .filter_map(|((_, name), _)| name.as_deref());
        nearest(self.name(used), names)
    }

    fn report_unwritten(&self, problems: &mut Diagnostics) {
        let is_wrong = |used: &KeyUse| {
            matches!(used.access, Access::Read | Access::Peek | Access::Update)
                && !self.usage(used).gets_a_value()
        };
        for used in self.first_uses(is_wrong) {
            if problems.is_full_of_warnings() {
                break;
            }
            let name = self.name(used);
            let message = match self.usage(used).is_updated {
                true => format!("the key `{name}` is changed, but never created"),
                false => format!("the key `{name}` is read, but never written"),
            };
            let problem = Diagnostic::warning("unwritten-key", message);
            let at = place_of(self.outline, used);
            problems.push(problem.at(at).help(self.how_to_write(used)));
        }
    }

    fn how_to_write(&self, used: &KeyUse) -> String {
        let name = self.name(used);
        if self.names_a_target(used) {
            return format!("`output_key` takes a name without braces: output_key=\"{name}\"");
        }
        let is_bare = braced_name(self.outline.node(used.node), used).is_none();
        if let Some(operator) = operator_for(name).filter(|_| is_bare) {
            return format!("scripts have no operator `{name}`; write `{operator}`");
        }
        let text = self
            .outline
            .node(used.node)
            .attribute_of(used)
            .map(Attribute::value);
        if Function::find(name).is_some()
            && text.is_some_and(|text| text.contains(&format!("{name} (")))
        {
            return format!("a call has no blank before its bracket: `{name}(...)`");
        }
        if let Some(similar) = self.similar(used, |usage| usage.is_written) {
            return format!("did you mean `{similar}`?");
        }
        if self.usage(used).is_updated {
            return format!("create it first, with `{name} := ...`");
        }
        let (scope, owned) = &self.outline.keys[used.key.index()];
        let owned = owned.as_deref().unwrap_or(name);
        match self.outline.scopes[scope.index()].caller {
            Some(call) => format!(
                "a subtree has a blackboard of its own; add {owned}=\"{{{owned}}}\" to the call at {}",
                self.outline.node(call).location()
            ),
            None => format!(
                "write it in the tree, or set the parameter `blackboard.{owned}` and check with --given {owned}"
            ),
        }
    }

    /// The constants that calls pass to subtrees, by the caller's blackboard and their text.
    fn constants(&self) -> HashMap<(ScopeId, &'a str), Attribute<'a>> {
        let passed = self.outline.uses.iter().rev().filter_map(|used| {
            let node = self.outline.node(used.node);
            let scope = self.outline.keys[used.key.index()].0;
            let caller = self.outline.scopes[scope.index()].caller;
            let attribute = node
                .attribute_of(used)
                .filter(|_| caller == Some(used.node))?;
            Some(((node.info().scope, attribute.value()), attribute))
        });
        passed.collect()
    }

    fn report_unread(&self, problems: &mut Diagnostics) {
        let is_write = |used: &KeyUse| matches!(used.access, Access::Write | Access::Update);
        // A subtree's output is of use if any of its callers reads it.
        let useful: HashSet<_> = (self.outline.uses.iter())
            .filter(|used| is_write(used) && self.usage(used).is_read)
            .map(|used| self.mention(used))
            .collect();
        let constants = self.constants();
        let is_wrong = |used: &KeyUse| is_write(used) && !useful.contains(&self.mention(used));
        for used in self.first_uses(is_wrong) {
            if problems.is_full_of_warnings() {
                break;
            }
            let name = self.name(used);
            let constant = constants.get(&(self.outline.node(used.node).info().scope, name));
            let similar = self.similar(used, |usage| usage.is_read && !usage.gets_a_value());
            let help = match (constant, similar) {
                (Some(constant), _) => format!(
                    "the call at {} passes the text `{name}`; to pass the key, write {}=\"{{{name}}}\"",
                    constant.location(),
                    constant.name()
                ),
                (_, Some(similar)) => format!("did you mean `{similar}`?"),
                _ if self.outline.keys[used.key.index()].0 != ScopeId::ROOT => {
                    "only the subtree can see it; read it there, remap it, or remove it".into()
                }
                _ => format!("remove it; if it is read from outside, check with --given {name}"),
            };
            let message = format!("the key `{name}` is written, but never read");
            let problem = Diagnostic::warning("unread-key", message);
            problems.push(problem.at(place_of(self.outline, used)).help(help));
        }
    }
}

/// A script takes the operators of other languages for keys.
fn operator_for(word: &str) -> Option<&'static str> {
    match word {
        "and" | "AND" => Some("&&"),
        "or" | "OR" => Some("||"),
        "not" | "NOT" => Some("!"),
        _ => None,
    }
}

fn braced_name<'a>(node: NodeView<'a>, used: &KeyUse) -> Option<&'a str> {
    let attribute = node.attribute_of(used)?;
    pointer(attribute.value(), attribute.name(), node.format())
}

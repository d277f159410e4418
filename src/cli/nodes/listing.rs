//! Manifests as text, Markdown and JSON.

use std::fmt::{Display, Formatter, Result};

use serde_json::json;

use crate::{
    engine::{Direction, Kind, Manifest, Need, Origin, Port},
    script::{FUNCTIONS, Function, Kinds},
    source::printable,
};

pub(super) struct Text<'a>(pub &'a [&'a Manifest]);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        for manifest in self.0 {
            writeln!(f, "{} ({})", printable(&manifest.id), traits(manifest))?;
            if !manifest.description.is_empty() {
                writeln!(f, "  {}", one_line(&manifest.description))?;
            }
            for port in &manifest.ports {
                let default = match &port.default {
                    Some(default) => format!(" = \"{default}\""),
                    None if is_required(port) => " (required)".into(),
                    None => String::new(),
                };
                let summary = format!("{}: {}{default}", port.name, port.type_name);
                let line = format!(
                    "  {:5} {:42} {}",
                    direction(port),
                    printable(&summary),
                    one_line(&port.description)
                );
                writeln!(f, "{}", line.trim_end())?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

pub(super) struct Markdown<'a>(pub &'a [&'a Manifest]);

impl Display for Markdown<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        for kind in Kind::ALL {
            let mut manifests = self.0.iter().filter(|one| one.kind == kind).peekable();
            if manifests.peek().is_some() {
                writeln!(f, "\n## {}s", kind.name())?;
            }
            manifests.try_for_each(|manifest| section(manifest, f))?;
        }
        Ok(())
    }
}

fn section(manifest: &Manifest, f: &mut Formatter<'_>) -> Result {
    let (id, about) = (markdown(&manifest.id), markdown(&manifest.description));
    let summary = format!("*{}.* {about}", traits(manifest));
    writeln!(f, "\n### {id}\n\n{}", summary.trim_end())?;
    if !manifest.ports.is_empty() {
        writeln!(f, "\n| Port | Direction | Type | Default | Meaning |")?;
        writeln!(f, "|---|---|---|---|---|")?;
    }
    for port in &manifest.ports {
        let default = match port.default.as_deref() {
            Some("") => "empty".into(),
            Some(default) => markdown(default),
            None if is_required(port) => "required".into(),
            None => String::new(),
        };
        let [name, type_name, about] =
            [&*port.name, &port.type_name, &port.description].map(markdown);
        let direction = direction(port);
        writeln!(
            f,
            "| {name} | {direction} | {type_name} | {default} | {about} |"
        )?;
    }
    Ok(())
}

pub(super) struct Functions;

impl Display for Functions {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        (FUNCTIONS.iter())
            .try_for_each(|function| writeln!(f, "{:24} {}", function.to_string(), function.about))
    }
}

pub(super) struct FunctionTable;

impl Display for FunctionTable {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        writeln!(f, "\n## Functions of scripts\n")?;
        writeln!(
            f,
            "| Function | Takes | Gives | Meaning |\n|---|---|---|---|"
        )?;
        for function in FUNCTIONS {
            let (takes, gives, about) = (takes(function), function.gives, markdown(function.about));
            writeln!(f, "| `{function}` | {takes} | {gives} | {about} |")?;
        }
        Ok(())
    }
}

fn takes(function: &Function) -> String {
    match function.parameters {
        [(_, kinds)] => kinds.to_string(),
        [_, ..]
            if function
                .parameters
                .iter()
                .all(|(_, kinds)| *kinds == Kinds::NUMBER) =>
        {
            "numbers".into()
        }
        all => {
            let limited = all.iter().filter(|(_, kinds)| *kinds != Kinds::ANY);
            let each = limited.map(|(name, kinds)| format!("`{name}`: {kinds}"));
            each.collect::<Vec<_>>().join("; ")
        }
    }
}

/// Descriptions may use Markdown, but can neither leave their table cell nor open an HTML tag.
fn markdown(text: &str) -> String {
    one_line(text).replace('|', "\\|").replace('<', "&lt;")
}

fn one_line(text: &str) -> String {
    printable(&text.split_whitespace().collect::<Vec<_>>().join(" ")).into_owned()
}

pub(super) fn json(manifests: &[&Manifest]) -> serde_json::Value {
    let port = |port: &Port| {
        json!({
            "name": port.name,
            "direction": port.direction,
            "type": port.type_name,
            "default": port.default,
            "required": is_required(port),
            "has_fields": port.is_family,
            "description": port.description,
        })
    };
    let node = |manifest: &&Manifest| {
        let children = &manifest.usable_children;
        json!({
            "id": manifest.id,
            "kind": manifest.kind,
            "description": manifest.description,
            "min_children": children.start(),
            "max_children": Some(*children.end()).filter(|&most| most != usize::MAX),
            "format_3_only": manifest.origin == Origin::Format3,
            "ports": manifest.ports.iter().map(port).collect::<Vec<_>>(),
        })
    };
    manifests.iter().map(node).collect()
}

fn traits(manifest: &Manifest) -> String {
    let children = match manifest.usable_children.clone().into_inner() {
        (0, 0) | (1, 1 | usize::MAX) => String::new(),
        (least, usize::MAX) => format!(", {least} or more children"),
        (least, most) if least == most => format!(", {least} children"),
        (least, most) => format!(", {least} to {most} children"),
    };
    let origin = match manifest.origin {
        Origin::Format3 => ", format 3 only",
        Origin::Declared => ", from a model",
        Origin::Extension => ", not in BehaviorTree.CPP",
        Origin::BuiltIn | Origin::Added => "",
    };
    format!("{}{children}{origin}", manifest.kind.name())
}

fn is_required(port: &Port) -> bool {
    port.default.is_none() && port.need != Need::Optional
}

fn direction(port: &Port) -> &'static str {
    match port.direction {
        Direction::Input => "in",
        Direction::Output => "out",
        Direction::InOut => "inout",
    }
}

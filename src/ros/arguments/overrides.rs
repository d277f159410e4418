//! The parameter values that a command line gives one node: rcl parses them, and rclcpp's rule
//! says which count. rclrs cannot be left to it. It lacks most wildcards, and panics at `[]`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;
use std::io::Write as _;
use std::sync::Arc;

use tempfile::NamedTempFile;

use super::CommandLine;
use crate::ros::wire::rcl::{Parsed, Section};
use crate::source::{Diagnostic, Source, yaml};
use crate::value::Value;

type Values = BTreeMap<String, Value>;

#[derive(Default)]
#[cfg_attr(
    not(feature = "ros"),
    allow(dead_code, reason = "only a node warns of what it passes over")
)]
pub(crate) struct Overrides {
    pub values: Values,
    /// The names that were given with `-p` or under the node's own name, and not to any node.
    pub own: BTreeSet<String>,
    /// A sentence for each file, and each value that was given last, that does not count.
    pub passed_over: Vec<String>,
}

impl CommandLine {
    /// Reads the parameter files. The sections of the nodes whose names are this one's and one of
    /// the `suffixes` count too, and outrank its own.
    pub fn overrides(&self, suffixes: &[&str]) -> Result<Overrides, Diagnostic> {
        let node = self.names.full_name();
        let (mut words, mut copies) = (Vec::new(), Vec::new());
        let (mut own, mut latest) = (BTreeSet::new(), Values::new());
        let mut passed_over = Vec::new();
        for (flag, word) in &self.parameters {
            let source = match &**flag {
                "--params-file" => Some(Source::read(word.as_ref())?),
                _ => None,
            };
            // rcl reads it twice, and it may be a pipe.
            let copy = source.as_deref().map(copy_of).transpose()?;
            let word = (copy.as_ref()).map_or(word.clone(), |it| it.path().display().to_string());
            let alone = parse(&[flag, &word]).map_err(|why| match &source {
                Some(source) => explain(source, &why),
                None => refusal(why).help("write `NAME:=VALUE`, where the value is YAML"),
            })?;
            for (pattern, values) in alone.iter().filter(|it| applies(&it.0, &node)) {
                if source.is_none() || !pattern.ends_with('*') {
                    own.extend(values.iter().map(|(name, _)| name.clone()));
                }
            }
            let fits = |suffix: &&str| {
                alone
                    .iter()
                    .any(|it| applies(&it.0, &format!("{node}{suffix}")))
            };
            if let (Some(source), Some((first, _))) = (&source, alone.first())
                && !suffixes.iter().chain(&[""]).any(fits)
            {
                let file = source.name();
                passed_over.push(format!(
                    "{file} has no section for {node}; its first is for {first}"
                ));
            }
            latest.extend(values_for(&alone, &node));
            words.extend([flag.clone(), word]);
            copies.extend(copy);
        }
        let sections = parse(&Vec::from_iter(words.iter().map(|it| &**it))).map_err(refusal)?;
        let mut values = values_for(&sections, &node);
        let outranked = latest.iter().filter_map(|(name, last)| {
            let (last, taken) = (to_yaml(last), to_yaml(values.get(name)?));
            (last != taken).then(|| {
                format!("{name} is {taken}, as ROS prefers that to the later {last}; give it once")
            })
        });
        passed_over.extend(outranked);
        for suffix in suffixes {
            let other = format!("{node}{suffix}");
            let theirs = values_for(&sections, &other);
            let is_theirs = |it: &&Section| applies(&it.0, &other) && !applies(&it.0, &node);
            let names = sections.iter().filter(is_theirs).flat_map(|it| &it.1);
            for (name, _) in names.filter(|(name, _)| name != "use_sim_time") {
                values.extend(theirs.get(name).map(|value| (name.clone(), value.clone())));
                own.insert(name.clone());
            }
        }
        Ok(Overrides {
            values,
            own,
            passed_over,
        })
    }
}

impl Overrides {
    /// The texts of a parameter that holds one or a list, without the empty ones.
    pub fn texts(&self, name: &str) -> Vec<String> {
        let value = self.values.get(name);
        let items = value.map(|it| it.as_list().unwrap_or(std::slice::from_ref(it)));
        let texts = items.into_iter().flatten().filter_map(Value::as_str);
        texts.filter(|it| !it.is_empty()).map(Into::into).collect()
    }

    /// A parameter file that gives any node these values.
    #[cfg(feature = "ros")]
    pub fn to_file(&self) -> String {
        let line = |(name, value): (&String, _)| {
            format!("    ? {}\n    : {}\n", quoted(name), to_yaml(value))
        };
        match String::from_iter(self.values.iter().map(line)) {
            none if none.is_empty() => "/**:\n  ros__parameters: {}\n".into(),
            lines => format!("/**:\n  ros__parameters:\n{lines}"),
        }
    }
}

fn parse(words: &[&str]) -> Result<Vec<Section>, String> {
    Parsed::new(words)?.sections()
}

fn refusal(message: String) -> Diagnostic {
    Diagnostic::error("bad-yaml", message)
}

fn copy_of(source: &Source) -> Result<NamedTempFile, Diagnostic> {
    let copy = NamedTempFile::new()
        .and_then(|mut file| file.write_all(source.text().as_bytes()).map(|()| file));
    copy.map_err(|why| {
        Diagnostic::error(
            "unreadable-file",
            format!("cannot copy {}: {why}", source.name()),
        )
        .help("set TMPDIR to a folder that can be written")
    })
}

/// Of the sections that apply, a later one wins.
fn values_for(sections: &[Section], node: &str) -> Values {
    let mut values = Values::new();
    for (_, section) in sections.iter().filter(|it| applies(&it.0, node)) {
        values.extend(section.iter().cloned());
    }
    values
}

/// `*` stands for one part of a name, and `**` for any number.
fn applies(pattern: &str, node: &str) -> bool {
    let name: Vec<_> = node.split('/').skip(1).collect();
    let mut reachable: Vec<bool> = (0..=name.len()).map(|length| length == 0).collect();
    for part in pattern.strip_prefix('/').unwrap_or(pattern).split('/') {
        let fits = |length: usize| match (part, length.checked_sub(1)) {
            ("**", _) => reachable[..=length].contains(&true),
            (_, Some(last)) => reachable[last] && (part == "*" || part == name[last]),
            (_, None) => false,
        };
        reachable = (0..=name.len()).map(fits).collect();
    }
    reachable[name.len()]
}

/// As rcl reads it back. Its YAML has no empty list, so people write `[""]`.
fn to_yaml(value: &Value) -> String {
    match value {
        Value::Bool(flag) => flag.to_string(),
        Value::Int(number) => number.to_string(),
        Value::Real(number) => format!("{number:?}"),
        Value::List(items) if !items.is_empty() => {
            format!("[{}]", Vec::from_iter(items.iter().map(to_yaml)).join(", "))
        }
        Value::Text(text) => quoted(text),
        _ => r#"[""]"#.into(),
    }
}

fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            _ if (' '..='~').contains(&character) || character.is_alphanumeric() => {
                quoted.push(character)
            }
            _ => _ = write!(quoted, "\\U{:08x}", u32::from(character)),
        }
    }
    quoted + "\""
}

/// rcl's complaint about a file, at its line and with the likely fix.
fn explain(source: &Arc<Source>, complaint: &str) -> Diagnostic {
    const SECTION: &str = "put values under a node's name and then `ros__parameters:` (two underscores), and remove a heading that has none";
    const FIXES: [(&str, &str); 5] = [
        ("before ros__parameters", SECTION),
        ("can only be values", SECTION),
        ("No value", "give it a value, or remove the line"),
        (
            "same type",
            "list only integers, only reals (1.0 for 1), only texts or only flags",
        ),
        ("aliasing", "write the value out; ROS follows no `*alias`"),
    ];
    let complaint = complaint
        .split_once("Error: ")
        .map_or(complaint, |(_, it)| it);
    let last_word = complaint.rsplit(' ').next().unwrap_or_default();
    let line = last_word
        .parse()
        .ok()
        .filter(|_| complaint.contains(" line"));
    // For broken YAML rcl only names the last line that it understood.
    if complaint.contains("Error parsing a event")
        && let Err(problem) = yaml::parse::<serde_json::Value>(source)
        && problem.location().map(|it| it.line()) >= line
    {
        return problem;
    }
    let fix = FIXES.iter().find(|(words, _)| complaint.contains(words));
    let fix = fix.map_or("check the indentation and the nodes' names", |(_, it)| it);
    let Some(line) = line else {
        return refusal(format!("ROS refuses {}: {complaint}", source.name())).help(fix);
    };
    let text = source
        .text()
        .lines()
        .nth(line.max(1) - 1)
        .unwrap_or_default();
    let column = 1 + text.len() - text.trim_start_matches(' ').len();
    let problem = refusal(format!("ROS refuses this file: {complaint}"));
    problem.at(source.locate_line(line, column)).help(fix)
}

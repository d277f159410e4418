//! Makes the command line mean to rclrs what it means to rclcpp.
//!
//! rclrs ignores wildcard sections such as `/**/name`, lets a file outrank a later `-p`, and
//! panics at `[]`. So each parameter file is replaced by one that holds only this node's values.

use std::{collections::HashSet, io::Write, path::Path, sync::OnceLock};

use serde_json::{Map, Value, json};
use tempfile::NamedTempFile;

use super::Refusal;
use crate::source::{Diagnostic, Source, nearest, yaml};

const SECTION: &str = "ros__parameters";

/// What rcl knows after `--ros-args`.
const FLAGS_WITH_VALUE: [&str; 10] = [
    "-p",
    "--param",
    "--params-file",
    "-r",
    "--remap",
    "-e",
    "--enclave",
    "--log-level",
    "--log-config-file",
    "--log-file-name",
];
const SWITCHES: [&str; 6] = [
    "--enable-rosout-logs",
    "--disable-rosout-logs",
    "--enable-stdout-logs",
    "--disable-stdout-logs",
    "--enable-external-lib-logs",
    "--disable-external-lib-logs",
];

static FOR_HOSTS: OnceLock<Vec<String>> = OnceLock::new();
static OWN: OnceLock<Vec<String>> = OnceLock::new();
static GIVEN: OnceLock<HashSet<String>> = OnceLock::new();

/// The files must be kept while the node runs, since its hosts read them too.
pub(super) struct Arguments {
    pub words: Vec<String>,
    files: Vec<NamedTempFile>,
}

impl Arguments {
    pub fn for_node(default_name: &str, words: Vec<String>) -> Result<Self, Refusal> {
        refuse_slips(&words)?;
        let node = full_name(default_name, &words);
        let mut arguments = Self {
            words,
            files: Vec::new(),
        };
        // rcl keeps an earlier integer over a later real, so each name is passed on only once.
        let (mut given, mut own) = (HashSet::new(), Vec::new());
        for next in (1..arguments.words.len()).rev() {
            let Some([flag, word]) = arguments.words.get_mut(next - 1..=next) else {
                continue;
            };
            if flag == "--params-file" {
                let file = narrowed(word.as_ref(), &node, &mut given, &mut own)?;
                *word = file.path().display().to_string();
                arguments.files.push(file);
            } else if flag == "-p" || flag == "--param" {
                *word = assignment(word)?;
                let name = word.split(":=").next().unwrap_or_default();
                own.push(name.to_owned());
                if !given.insert(name.to_owned()) {
                    arguments.words.drain(next - 1..=next);
                }
            }
        }
        OWN.get_or_init(|| own);
        FOR_HOSTS.get_or_init(|| for_any_node(&arguments.words, default_name, &node));
        GIVEN.get_or_init(|| given);
        Ok(arguments)
    }
}

/// The names of the parameters that this process was started with, which rclrs cannot list.
pub(super) fn given_parameters() -> impl Iterator<Item = &'static str> {
    GIVEN.get().into_iter().flatten().map(String::as_str)
}

/// Those that were given to this node alone, and not through a wildcard.
pub(super) fn own_parameters() -> &'static [String] {
    OWN.get().map_or(&[], Vec::as_slice)
}

/// rcl passes over what it does not know, and the robot would move on defaults. A program of the
/// user's may have arguments of its own, so before `--ros-args` only what is meant for ROS is refused.
fn refuse_slips(words: &[String]) -> Result<(), String> {
    let (mut words, mut is_for_ros) = (words.iter().skip(1), false);
    while let Some(word) = words.next().map(String::as_str) {
        match (word, is_for_ros) {
            ("--ros-args", _) => is_for_ros = true,
            ("--", _) => is_for_ros = false,
            (_, true) if FLAGS_WITH_VALUE.contains(&word) => _ = words.next(),
            (_, true) if SWITCHES.contains(&word) => {}
            (_, true) if word.contains(":=") && !word.starts_with('-') => {
                return Err(format!(
                    "`{word}` needs -p before it, or -r if it is a remapping"
                ));
            }
            (_, true) => {
                let flag = word.split('=').next().unwrap_or(word);
                let help = match nearest(flag, FLAGS_WITH_VALUE.into_iter().chain(SWITCHES)) {
                    Some(known) if known == flag => format!("put a space after {known}"),
                    Some(known) => format!("did you mean {known}?"),
                    None => "put it before --ros-args or after --".into(),
                };
                return Err(format!("`{word}` is no argument of ROS; {help}"));
            }
            ("--params-file" | "--ros_args" | "--rosargs", false) => {
                return Err(format!(
                    "`{word}` has no effect; begin ROS's arguments with --ros-args"
                ));
            }
            (_, false) if is_parameter(word) => {
                return Err(format!(
                    "`{word}` has no effect; write --ros-args -p {word}"
                ));
            }
            (_, false) => {}
        }
    }
    Ok(())
}

/// Whether it is an assignment that rcl cannot take for a remapping in the old style.
fn is_parameter(word: &str) -> bool {
    word.split_once(":=").is_some_and(|(name, value)| {
        let is_name = value.starts_with(|it: char| !it.is_ascii_digit())
            && value
                .chars()
                .all(|it| it.is_ascii_alphanumeric() || "_/~{}".contains(it));
        !name.starts_with('-') && (!is_name || value.to_lowercase().parse::<bool>().is_ok())
    })
}

/// Arguments that give a node of any name this process's namespace, remappings and parameters.
pub(super) fn for_hosts() -> Vec<String> {
    FOR_HOSTS.get().cloned().unwrap_or_default()
}

fn for_any_node(words: &[String], default_name: &str, node: &[String]) -> Vec<String> {
    let (name, namespace) = node.split_last().unzip();
    let namespace = format!("__ns:=/{}", namespace.unwrap_or_default().join("/"));
    let mut passed = vec!["--ros-args".into(), "-r".into(), namespace];
    for pair in words.windows(2) {
        let (flag, word) = (&*pair[0], &*pair[1]);
        let mut ours = name.map(String::as_str).into_iter().chain([default_name]);
        let rule = ours.find_map(|name| word.strip_prefix(name)?.strip_prefix(':'));
        let rule = rule.filter(|rule| !rule.starts_with('=')).unwrap_or(word);
        let kept = match flag {
            "-r" | "--remap" if rule.starts_with("__") => continue,
            "-r" | "--remap" | "-p" | "--param" => rule,
            "--params-file" | "--log-level" | "-e" | "--enclave" => word,
            _ => continue,
        };
        passed.extend([flag.into(), kept.into()]);
    }
    passed
}

/// The node's name after remapping, as its parts.
fn full_name(default_name: &str, words: &[String]) -> Vec<String> {
    let remapped = |targets: &[&str]| {
        let rules = words
            .windows(2)
            .filter(|pair| matches!(&*pair[0], "-r" | "--remap"));
        rules
            .filter_map(|pair| pair[1].split_once(":="))
            .find_map(|(from, to)| {
                let (node, target) = from.split_once(':').unwrap_or((default_name, from));
                (node == default_name && targets.contains(&target)).then_some(to)
            })
    };
    let name = remapped(&["__node", "__name"]).unwrap_or(default_name);
    let namespace = parts(remapped(&["__ns"]).unwrap_or_default());
    namespace.chain([name]).map(Into::into).collect()
}

fn parts(name: &str) -> impl Iterator<Item = &str> {
    name.split('/').filter(|part| !part.is_empty())
}

/// `*` stands for one part of a name, and `**` for any number.
fn matches(pattern: &[&str], name: &[String]) -> bool {
    let mut reachable: Vec<bool> = (0..=name.len()).map(|length| length == 0).collect();
    for &part in pattern {
        let fits = |length: usize| match (part, length.checked_sub(1)) {
            ("**", _) => reachable[..=length].contains(&true),
            (_, Some(last)) => reachable[last] && (part == "*" || part == name[last]),
            (_, None) => false,
        };
        reachable = (0..=name.len()).map(fits).collect();
    }
    reachable[name.len()]
}

fn assignment(word: &str) -> Result<String, String> {
    match word
        .split_once(":=")
        .map(|(name, value)| (name, value.trim()))
    {
        Some((name, value)) if value.replace([' ', '\t'], "") == "[]" => {
            Ok(format!("{name}:=['']"))
        }
        Some(("use_sim_time", value)) if value.to_lowercase().parse::<bool>().is_err() => {
            Err(not_a_flag(value))
        }
        _ => Ok(word.into()),
    }
}

fn not_a_flag(value: impl std::fmt::Display) -> String {
    format!("use_sim_time must be true or false, not {value}")
}

/// Leaves out the names in `given`, and adds its own to them. Those of the node's own section join `own`.
fn narrowed(
    path: &Path,
    node: &[String],
    given: &mut HashSet<String>,
    own: &mut Vec<String>,
) -> Result<NamedTempFile, Refusal> {
    let sections = yaml::parse_as_ros_does(&Source::read(path)?)?;
    let mut values = values_for(node, &sections, own).map_err(|problem| {
        Diagnostic::error("bad-parameter", format!("{}: {problem}", path.display()))
    })?;
    values.retain(|name, _| given.insert(name.clone()));
    let mut file = NamedTempFile::new()?;
    write!(file, "{:#}", json!({"/**": {SECTION: values}}))?;
    Ok(file)
}

/// A section with the node's own name outranks those with wildcards.
fn values_for(
    node: &[String],
    file: &Value,
    own: &mut Vec<String>,
) -> Result<Map<String, Value>, String> {
    let mut sections = Vec::new();
    find_sections(file, &[], &mut sections)?;
    sections.retain(|(pattern, _)| matches(pattern, node));
    sections.sort_by_key(|(pattern, _)| pattern == node);
    let mut values = Map::new();
    for (pattern, section) in sections {
        let mut found = Map::new();
        flatten("", section, &mut found)?;
        if pattern.last().copied() == node.last().map(String::as_str) {
            own.extend(found.keys().cloned());
        }
        values.extend(found);
    }
    match values.get("use_sim_time") {
        Some(value) if !value.is_boolean() => Err(not_a_flag(value)),
        _ => Ok(values),
    }
}

fn find_sections<'a>(
    level: &'a Value,
    pattern: &[&'a str],
    found: &mut Vec<(Vec<&'a str>, &'a Value)>,
) -> Result<(), String> {
    for (key, inner) in level.as_object().into_iter().flatten() {
        if key == SECTION && !pattern.is_empty() {
            found.push((pattern.into(), inner));
        } else if inner.is_object() || inner.is_null() {
            find_sections(
                inner,
                &[pattern, &parts(key).collect::<Vec<_>>()].concat(),
                found,
            )?;
        } else {
            return Err(format!(
                "`{key}` must be under a node's name and then `{SECTION}:` (two underscores)"
            ));
        }
    }
    Ok(())
}

fn flatten(name: &str, value: &Value, values: &mut Map<String, Value>) -> Result<(), String> {
    let value = match value {
        Value::Object(members) => {
            let dot = if name.is_empty() { "" } else { "." };
            return (members.iter())
                .try_for_each(|(key, inner)| flatten(&format!("{name}{dot}{key}"), inner, values));
        }
        // A heading whose lines are all commented out.
        Value::Null => return Ok(()),
        Value::Array(items) if items.is_empty() => json!([""]),
        // rcl wants a list's items to be of one kind.
        Value::Array(items)
            if items.iter().all(Value::is_number) && items.iter().any(Value::is_f64) =>
        {
            items.iter().map(Value::as_f64).collect()
        }
        Value::Array(items) if !is_of_one_kind(items) => {
            return Err(format!(
                "`{name}` must list only numbers, only texts or only flags"
            ));
        }
        other => other.clone(),
    };
    values.insert(name.into(), value);
    Ok(())
}

fn is_of_one_kind(items: &[Value]) -> bool {
    [Value::is_number, Value::is_string, Value::is_boolean]
        .iter()
        .any(|is_kind| items.iter().all(is_kind))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(remaps: &str, file: &str) -> Result<Value, String> {
        let words: Vec<String> = remaps.split(' ').map(Into::into).collect();
        let file = yaml::parse_as_ros_does(&Source::new("p.yaml", file).unwrap()).unwrap();
        values_for(&full_name("node", &words), &file, &mut Vec::new()).map(Value::Object)
    }

    #[test]
    fn a_host_gets_our_namespace_remappings_and_parameters_but_not_our_name() {
        let line = "x --ros-args -r __node:=bt -r x:__ns:=/a/b -r bt:scan:=s -r other:map:=m \
            -r bt:=topic -p bt:speed:=1 --disable-rosout-logs --params-file p.yaml";
        let words: Vec<_> = line.split(' ').map(String::from).collect();
        assert_eq!(
            for_any_node(&words, "x", &full_name("x", &words)).join(" "),
            "--ros-args -r __ns:=/a/b -r scan:=s -r other:map:=m -r bt:=topic -p speed:=1 \
            --params-file p.yaml"
        );
    }

    #[test]
    fn a_section_applies_if_its_pattern_fits_the_remapped_name() {
        let remaps = "-r other:__ns:=/no -r __ns:=/a/b --remap node:__node:=c";
        for (pattern, applies) in [
            ("/**", true),
            ("/**/c", true),
            ("/a/*/c", true),
            ("a/b/c", true),
            ("/*/c", false),
            ("c", false),
            ("node", false),
        ] {
            let found = values(remaps, &format!("{pattern}: {{{SECTION}: {{x: 1}}}}"));
            assert_eq!(found.unwrap() == json!({"x": 1}), applies, "{pattern}");
        }
    }

    #[test]
    fn the_node_s_own_section_outranks_wildcards() {
        let file = "a:\n  node:\n    ros__parameters: {x: 1, y: {z: yes}}\n\
                    /**:\n  ros__parameters: {x: 2, w: [1, 2.5], v: [], u: '3'}";
        let expected = json!({"x": 1, "y.z": true, "w": [1.0, 2.5], "v": [""], "u": "3"});
        assert_eq!(values("-r __ns:=/a", file), Ok(expected));
    }

    #[test]
    fn a_list_is_read_as_ros2_launch_writes_it() {
        let file = "/node:\n  ros__parameters:\n    dirs: !!python/tuple\n    - a\n    - b";
        assert_eq!(values("", file), Ok(json!({"dirs": ["a", "b"]})));
    }

    #[test]
    fn a_misspelt_section_is_refused() {
        let problem = values("", "node:\n  ros_parameters:\n    x: 1").unwrap_err();
        assert!(problem.contains("two underscores"), "{problem}");
    }
}

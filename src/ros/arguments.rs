//! A node's command line. rcl parses it; this refuses what rcl would pass over.

mod overrides;

use std::sync::Arc;

use super::wire::rcl::{self, Parsed};
use crate::source::nearest;
pub(crate) use overrides::Overrides;

/// For suggestions only: rcl says what it knows.
const FLAGS: [&str; 16] = [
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
    "--enable-rosout-logs",
    "--disable-rosout-logs",
    "--enable-stdout-logs",
    "--disable-stdout-logs",
    "--enable-external-lib-logs",
    "--disable-external-lib-logs",
];

/// The arguments that are for ROS. No file has been read yet.
pub(crate) struct CommandLine {
    /// Each flag with its value, but for those that give parameters.
    options: Vec<(String, Option<String>)>,
    /// Each `-p` and `--params-file` with its value.
    parameters: Vec<(String, String)>,
    pub names: Names,
}

/// What names mean to one node.
#[derive(Clone)]
pub(crate) struct Names {
    rules: Arc<Parsed>,
    pub node: String,
    pub namespace: String,
}

impl CommandLine {
    /// `words` are without the program's name. A program of the user's may have arguments of its
    /// own, so outside `--ros-args` only what is meant for ROS is refused.
    pub fn read(default_name: &str, words: &[String]) -> Result<Self, String> {
        // Or else a missing rcl would be blamed on a word.
        Parsed::new(&[])?;
        let (mut options, mut parameters) = (Vec::new(), Vec::new());
        let (mut words, mut is_for_ros) = (words.iter().peekable(), false);
        while let Some(word) = words.next() {
            match &**word {
                "--ros-args" | "--" => is_for_ros = word != "--",
                _ if !is_for_ros => {
                    let rule = old_remapping(word, words.peek().copied())?;
                    options.extend(rule.map(|rule| ("-r".into(), Some(rule))));
                }
                _ => match Parsed::new(&[word]) {
                    Ok(switch) if switch.has_unknown() => return Err(unknown(word)),
                    Ok(_) => options.push((word.clone(), None)),
                    // It is a flag that lacks its value.
                    Err(why) => {
                        let (flag, value) = (word.clone(), words.next().ok_or(why)?.clone());
                        match &*flag {
                            "-p" | "--param" | "--params-file" => parameters.push((flag, value)),
                            _ => options.push((flag, Some(value))),
                        }
                    }
                },
            }
        }
        let rules = Parsed::new(&flat(&options))?;
        let (node, namespace) = rules.node(default_name)?;
        Ok(Self {
            names: Names {
                rules: Arc::new(rules),
                node,
                namespace,
            },
            options,
            parameters,
        })
    }

    /// All but the parameters, from `--ros-args` on.
    #[cfg(feature = "ros")]
    pub fn for_context(&self) -> Vec<String> {
        let words = ["--ros-args"].into_iter().chain(flat(&self.options));
        words.map(Into::into).collect()
    }

    /// Arguments that give a node of any name this one's namespace, remappings and enclave.
    pub fn for_other_nodes(&self) -> Vec<String> {
        let namespace = format!("__ns:={}", self.names.namespace);
        let mut passed = vec!["--ros-args".into(), "-r".into(), namespace];
        for (flag, value) in &self.options {
            let value = value.as_deref().unwrap_or_default();
            let rule = value
                .strip_prefix(&self.names.node)
                .and_then(|it| it.strip_prefix(':'));
            let rule = rule.filter(|rule| !rule.starts_with('=')).unwrap_or(value);
            let is_for_name = rule.starts_with("__");
            match &**flag {
                "-r" | "--remap" if !is_for_name => passed.extend(["-r", rule].map(Into::into)),
                "--log-level" | "-e" | "--enclave" => passed.extend([flag.clone(), value.into()]),
                _ => {}
            }
        }
        passed
    }

    /// Its security enclave.
    pub fn enclave(&self) -> &str {
        let given = (self.options.iter()).rfind(|(flag, _)| flag == "-e" || flag == "--enclave");
        given.and_then(|(_, name)| name.as_deref()).unwrap_or("/")
    }
}

fn flat(options: &[(String, Option<String>)]) -> Vec<&str> {
    let mut words = Vec::new();
    for (flag, value) in options {
        words.push(&**flag);
        words.extend(value.as_deref());
    }
    words
}

fn unknown(word: &str) -> String {
    if word.contains(":=") && !word.starts_with('-') {
        return format!("`{word}` needs -p before it, or -r if it is a remapping");
    }
    let flag = word.split('=').next().unwrap_or(word);
    let help = match nearest(flag, FLAGS.into_iter().filter(|known| *known != word)) {
        Some(known) if known == flag => format!("put a space after {known}"),
        Some(known) => format!("did you mean {known}?"),
        None => "put it before --ros-args or after --".into(),
    };
    format!("`{word}` is no argument of ROS; {help}")
}

/// A word outside `--ros-args`, which rcl takes for a remapping if it can.
fn old_remapping(word: &str, next: Option<&String>) -> Result<Option<String>, String> {
    let assigns = |word: &str| !word.starts_with('-') && word.contains(":=");
    let is_flag = |(_, value): (_, &str)| value.to_lowercase().parse::<bool>().is_ok();
    let begin = || format!("`{word}` has no effect; begin ROS's arguments with --ros-args");
    match word {
        "--params-file" | "--ros_args" | "--rosargs" => Err(begin()),
        "-p" | "--param" if next.is_some_and(|next| assigns(next)) => Err(begin()),
        _ if !assigns(word) => Ok(None),
        _ if Parsed::new(&["-r", word]).is_err() || word.split_once(":=").is_some_and(is_flag) => {
            Err(format!(
                "`{word}` has no effect; write --ros-args -p {word}"
            ))
        }
        _ => Ok(Some(word.into())),
    }
}

impl Names {
    pub fn full_name(&self) -> String {
        format!("{}/{}", self.namespace.trim_end_matches('/'), self.node)
    }

    /// `name` made absolute.
    pub fn expand(&self, name: &str) -> Result<String, String> {
        rcl::expand(name, &self.node, &self.namespace)
            .map_err(|why| format!("`{name}` is no valid name: {why}"))
    }

    /// The full name after remapping. To the rules, an action's name is that of a topic.
    pub fn resolve(&self, name: &str, is_service: bool) -> Result<String, String> {
        let name = self.expand(name)?;
        let remapped = (self.rules).remap(&name, is_service, &self.node, &self.namespace)?;
        Ok(remapped.unwrap_or(name))
    }
}

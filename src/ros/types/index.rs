//! Finds interface definitions in the sourced ROS 2, through the ament index.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::load::ament_index;
use crate::ros::TypeError;
use crate::source::nearest;

/// The resource under which a package lists its interfaces.
const INTERFACES: &str = "rosidl_interfaces";

/// The three kinds of interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::ros) enum InterfaceKind {
    Message,
    Service,
    Action,
}

impl InterfaceKind {
    pub(in crate::ros) fn folder(self) -> &'static str {
        match self {
            Self::Message => "msg",
            Self::Service => "srv",
            Self::Action => "action",
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Message => "a message",
            Self::Service => "a service",
            Self::Action => "an action",
        }
    }
}

/// Splits `package/folder/Name` or `package/Name` into package and name. Needs no ROS.
pub(in crate::ros) fn split_name(
    text: &str,
    kind: InterfaceKind,
) -> Result<(&str, &str), TypeError> {
    let folder = kind.folder();
    let is_word = |part: &&str| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let parts: Vec<&str> = text.trim().split('/').collect();
    let help = match parts[..] {
        _ if !parts.iter().all(is_word) => format!("write it as `package/{folder}/Name`"),
        [package, name] => return Ok((package, name)),
        [package, middle, name] if middle == folder => return Ok((package, name)),
        [package, _, name] => format!("expected a name such as `{package}/{folder}/{name}`"),
        _ => format!("write it as `package/{folder}/Name`"),
    };
    let problem = format!("`{text}` is not the name of {} type", kind.noun());
    Err(TypeError::Unknown { problem, help })
}

/// An installed interface.
pub(in crate::ros) struct Interface {
    pub prefix: PathBuf,
    pub package: String,
    pub kind: InterfaceKind,
    pub name: String,
}

impl Interface {
    pub(in crate::ros) fn find(text: &str, kind: InterfaceKind) -> Result<Self, TypeError> {
        let (package, name) = split_name(text, kind)?;
        let Some((listing, prefix)) = ament_index().get_resource(package, INTERFACES) else {
            return Err(match is_sourced() {
                true => unknown_package(package, text),
                false => TypeError::NoRos,
            });
        };
        let listing = String::from_utf8(listing.unwrap_or_default()).unwrap_or_default();
        let defined = listing.lines().filter_map(|line| line.strip_suffix(".idl"));
        let wanted = format!("{}/{name}", kind.folder());
        if defined.clone().any(|entry| entry == wanted) {
            let (package, name) = (package.to_owned(), name.to_owned());
            return Ok(Self {
                prefix: prefix.into(),
                package,
                kind,
                name,
            });
        }
        let entries = defined.filter_map(|entry| entry.split_once('/'));
        let same_kind = entries
            .clone()
            .filter(|(folder, _)| *folder == kind.folder());
        let help = if let Some((folder, _)) = entries.clone().find(|(_, other)| *other == name) {
            format!(
                "`{package}/{folder}/{name}` exists, but is not {}",
                kind.noun()
            )
        } else if let Some(near) = nearest(name, same_kind.map(|(_, name)| name)) {
            format!("did you mean `{package}/{}/{near}`?", kind.folder())
        } else {
            format!("`ros2 interface package {package}` lists its types")
        };
        let problem = format!("unknown type `{package}/{wanted}`");
        Err(TypeError::Unknown { problem, help })
    }

    pub(in crate::ros) fn full_name(&self) -> String {
        format!("{}/{}/{}", self.package, self.kind.folder(), self.name)
    }
}

/// Whether types can be looked up.
pub(crate) fn is_sourced() -> bool {
    !packages().is_empty()
}

/// Those that have interfaces.
fn packages() -> BTreeSet<String> {
    let prefixes = ament_index().get_resources_prefix(INTERFACES);
    prefixes.into_keys().collect()
}

/// Whether a ROS 2 is sourced, and has no such package.
pub(in crate::ros) fn is_missing(package: &str) -> bool {
    !ament_index().has_resource(package, INTERFACES) && is_sourced()
}

fn unknown_package(package: &str, type_name: &str) -> TypeError {
    let install = format!("install or build `{package}`, and source its workspace");
    TypeError::Unknown {
        problem: format!("unknown type `{type_name}`: the package `{package}` is not installed"),
        help: match nearest(package, packages()) {
            Some(near) => format!("did you mean `{near}`? If not, {install}"),
            None => install,
        },
    }
}

/// The constants of a message such as `CancelGoal_Response`, each with its value as text.
/// The libraries do not describe constants, so they come from the installed IDL file.
pub(in crate::ros) fn constants(
    package: &str,
    folder: &str,
    message: &str,
) -> Vec<(String, Constant)> {
    let definition = message.split('_').next().unwrap_or(message);
    let file = Path::new("share")
        .join(package)
        .join(folder)
        .join(format!("{definition}.idl"));
    let idl = ament_index()
        .find_resource(package, INTERFACES)
        .and_then(|prefix| fs::read_to_string(Path::new(&prefix).join(file)).ok());
    constants_in(&idl.unwrap_or_default(), message)
}

/// A constant as IDL writes it.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::ros) enum Constant {
    /// A number or a truth value.
    Scalar(String),
    Text(String),
}

fn constants_in(idl: &str, message: &str) -> Vec<(String, Constant)> {
    let opening = format!("module {message}_Constants {{");
    (idl.lines().map(str::trim))
        .skip_while(|line| *line != opening)
        .take_while(|line| *line != "};")
        .filter_map(|line| {
            let (declaration, value) = line.strip_prefix("const ")?.split_once(" = ")?;
            let name = declaration.rsplit(' ').next()?;
            let value = value.strip_suffix(';')?;
            let constant = match serde_json::from_str(value) {
                Ok(text) => Constant::Text(text),
                Err(_) => Constant::Scalar(value.to_lowercase()),
            };
            Some((name.to_owned(), constant))
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_name_may_leave_out_its_folder_but_not_have_the_wrong_one() {
        assert_eq!(
            split_name("a_msgs/msg/B", InterfaceKind::Message),
            Ok(("a_msgs", "B"))
        );
        assert_eq!(
            split_name(" a_msgs/B ", InterfaceKind::Action),
            Ok(("a_msgs", "B"))
        );
        for bad in [
            "",
            "B",
            "a/srv/B",
            "a/msg/B/C",
            "../msg/B",
            "a::msg::B",
            "a//B",
        ] {
            assert!(split_name(bad, InterfaceKind::Message).is_err(), "{bad}");
        }
    }

    #[test]
    fn constants_belong_to_one_message_of_a_definition() {
        let idl = r#"
            module Dock_Goal_Constants {
              @verbatim (language="comment", text=
                "const uint8 NOT_ONE = 1;")
              const unsigned short FAST = 2;
              const boolean SURE = TRUE;
              const string BAY = "a \"b\" = c;";
            };
            module Dock_Result_Constants {
              const int8 LATE = -1;
            };"#;
        let scalar = |name: &str, text: &str| (name.to_owned(), Constant::Scalar(text.into()));
        let bay = ("BAY".to_owned(), Constant::Text(r#"a "b" = c;"#.into()));
        let goal = [scalar("FAST", "2"), scalar("SURE", "true"), bay];
        assert_eq!(constants_in(idl, "Dock_Goal"), goal);
        assert_eq!(constants_in(idl, "Dock_Result"), [scalar("LATE", "-1")]);
        assert_eq!(constants_in(idl, "Dock_Feedback"), []);
    }
}

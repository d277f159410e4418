//! What can go wrong with a ROS type, a message or an endpoint.

use crate::source::Diagnostic;

/// Why a message, service or action type could not be loaded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TypeError {
    /// No ROS 2 is sourced, so no type can be looked up.
    #[error("no ROS 2 is sourced")]
    NoRos,
    /// The name is malformed, or no installed package defines it.
    #[error("{problem}")]
    Unknown {
        /// What is wrong with the name.
        problem: String,
        /// The likely fix.
        help: String,
    },
    /// The type is installed, but its libraries cannot be used.
    #[error("cannot load `{name}`: {problem}")]
    Unusable {
        /// The type's name.
        name: String,
        /// What stands in the way.
        problem: String,
    },
}

/// Why a value does not fit a message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{problem}", if path.is_empty() { String::new() } else { format!("field `{path}`: ") })]
pub struct FitError {
    path: String,
    problem: String,
}

impl FitError {
    /// The same error as seen from one level up, where `step` is a field's name or `[index]`.
    pub(crate) fn within(mut self, step: &str) -> Self {
        let joined = self.path.is_empty() || self.path.starts_with('[');
        self.path = format!("{step}{}{}", if joined { "" } else { "." }, self.path);
        self
    }

    /// The same error as seen from the field `name`, which it lies in.
    pub(crate) fn beneath(mut self, name: &str) -> Self {
        let rest = self.path.strip_prefix(name).unwrap_or(&self.path);
        self.path = rest.trim_start_matches('.').to_owned();
        self
    }
}

impl From<String> for FitError {
    fn from(problem: String) -> Self {
        let path = String::new();
        Self { path, problem }
    }
}

/// Any failure of the ROS layer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RosError {
    /// A type could not be loaded.
    #[error(transparent)]
    Type(#[from] TypeError),
    /// A value does not fit the message it was sent as.
    #[error(transparent)]
    Fit(#[from] FitError),
    /// rcl or the middleware refused.
    #[error("{0}")]
    Middleware(String),
}

#[cfg(feature = "ros")]
impl From<rclrs::RclrsError> for RosError {
    fn from(error: rclrs::RclrsError) -> Self {
        // rcl's own sentence is the source; the error itself only names a return code.
        Self::Middleware(match std::error::Error::source(&error) {
            Some(cause) => format!("{error} {cause}"),
            None => error.to_string(),
        })
    }
}

impl From<TypeError> for Diagnostic {
    fn from(error: TypeError) -> Self {
        let problem = Self::error("unknown-type", error.to_string());
        match error {
            TypeError::NoRos => problem.help("source ROS 2 and your workspace first"),
            TypeError::Unknown { help, .. } => problem.help(help),
            TypeError::Unusable { .. } => problem.help("source the workspace that it was built in"),
        }
    }
}

impl From<RosError> for Diagnostic {
    fn from(error: RosError) -> Self {
        match error {
            RosError::Type(error) => error.into(),
            other => {
                let help = match std::env::var("ROS_SECURITY_ENABLE").as_deref() {
                    Ok("true") => {
                        "check that the enclave's policy allows it; `btx policy` writes one that does"
                    }
                    _ => "check that no other leaf uses the same name with another type",
                };
                Self::error("no-endpoint", format!("ROS refuses this leaf: {other}")).help(help)
            }
        }
    }
}

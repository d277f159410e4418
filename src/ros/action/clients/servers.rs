//! What the graph says of the servers under one name, and what the operator is told of it.

use rclrs::{Logger, Node};

use crate::ros::ActionType;
use crate::ros::action::goal::Verdict;
use crate::ros::action::protocol::{FEEDBACK, STATUS};
use crate::ros::log::{log_info, log_warn};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Servers {
    /// A killed one counts until its lease ends.
    pub count: usize,
    /// A sentence about a server that has the name and another type.
    mismatch: Option<String>,
}

impl Servers {
    /// `is_ready` tells that a server of the right type is there.
    pub(super) fn survey(node: &Node, name: &str, action: &ActionType, is_ready: bool) -> Self {
        let count = node
            .count_publishers(&format!("{name}{STATUS}"))
            .unwrap_or(0);
        // Listing every topic is dear, and is needed only for a server that cannot be used.
        let mismatch = (count > 0 && !is_ready).then(|| {
            let topics = node.get_topic_names_and_types().ok()?;
            let types = topics.get(&format!("{name}{FEEDBACK}"))?.iter();
            let mut types = types.map(|it| it.trim_end_matches("_FeedbackMessage"));
            let other = types.find(|other| *other != action.name())?;
            Some(format!("{name} is a {other}, not a {}", action.name()))
        });
        Self {
            count,
            mismatch: mismatch.flatten(),
        }
    }

    pub(super) fn is_doubled(&self) -> bool {
        self.count > 1
    }

    /// What may lie behind a goal's bad end.
    pub(super) fn hint(&self, verdict: Verdict) -> Option<String> {
        match verdict {
            Verdict::NoServer => self.mismatch.clone(),
            Verdict::Succeeded | Verdict::CanceledByTree => None,
            _ => (self.is_doubled()).then(|| format!("{} servers have this name", self.count)),
        }
    }

    /// Logs what is new since `before`.
    pub(super) fn report(&self, before: &Self, name: &str, logger: &Logger) {
        match (before.is_doubled(), self.is_doubled()) {
            (false, true) => log_warn!(
                logger,
                "{} servers are named {name}, and each gets every goal; a killed one counts until its lease ends",
                self.count
            ),
            (true, false) => log_info!(logger, "{name} no longer has several servers"),
            _ => {}
        }
        if let Some(mismatch) = self.mismatch.as_ref().filter(|_| before.mismatch.is_none()) {
            log_warn!(logger, "{mismatch}");
        }
    }
}

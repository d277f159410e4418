//! At debug level, a line in the ROS log for each transition.

use std::fmt::Write;

use rclrs::Logger;

use crate::{
    engine::{Event, Outline, Tree},
    record::bounded_json,
    ros::{log::log_debug, logs_debug},
    runtime::{Moment, Observer},
    source::{clipped, printable},
};

const VALUE_CHARACTERS: usize = 160;

pub(super) struct TransitionLog {
    logger: Logger,
    /// Asking for the level costs more than a small tree's tick, so a run does it once.
    is_on: bool,
}

impl TransitionLog {
    pub fn new(logger: Logger) -> Self {
        Self {
            logger,
            is_on: false,
        }
    }
}

impl Observer for TransitionLog {
    fn is_watching(&self) -> bool {
        self.is_on
    }

    fn started(&mut self, _: &Tree) {
        self.is_on = logs_debug(self.logger.name());
    }

    fn ticked(&mut self, moment: &Moment) {
        let outline = moment.tree.outline();
        for line in moment
            .events
            .iter()
            .filter_map(|event| line(event, outline))
        {
            log_debug!(&self.logger, "{line}");
        }
    }
}

fn line(event: &Event, outline: &Outline) -> Option<String> {
    let Event::Transition {
        node,
        from,
        to,
        skipped,
        reason,
        cause,
        guard,
    } = event
    else {
        return None;
    };
    let to = if *skipped { "SKIPPED" } else { to.name() };
    let mut line = format!("{}: {} -> {to}", outline.node(*node), from.name());
    if let Some(reason) = reason {
        write!(line, ": {}", printable(reason)).ok()?;
    }
    if let Some(cause) = cause {
        write!(line, ", because of {}", outline.node(*cause)).ok()?;
    }
    if let Some(guard) = guard {
        write!(line, ", halted by {}", outline.node(guard.node)).ok()?;
        for (at, (name, value)) in guard.read.iter().enumerate() {
            let joint = if at == 0 { " with" } else { "," };
            let entry = format!("{name} = {}", bounded_json(value));
            write!(line, "{joint} {}", clipped(&entry, VALUE_CHARACTERS)).ok()?;
        }
    }
    Some(line)
}

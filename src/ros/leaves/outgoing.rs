//! A goal, request or message that is put together from parts, and only when one changes.

use std::sync::Arc;

use crate::engine::{Saveable, StateVisitor};
use crate::ros::types::typed_path::TypedPath;
use crate::ros::{FitError, MessageType};
use crate::sort::sort_by_key;
use crate::value::Value;

struct Part {
    route: Arc<TypedPath>,
    /// As it was given, and as the message holds it.
    value: Option<(Value, Value)>,
}

pub(crate) struct Outgoing {
    blank: Value,
    message: Value,
    parts: Vec<Part>,
    /// Shallow parts come first, so that `goal.pose.header` refines `goal.pose`.
    order: Vec<usize>,
    is_outdated: bool,
}

impl Saveable for Outgoing {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        let Self {
            message,
            parts,
            is_outdated,
            blank: _,
            order: _,
        } = self;
        message.visit_state(visitor);
        is_outdated.visit_state(visitor);
        for part in parts {
            let mut both = part.value.take().unzip();
            both.visit_state(visitor);
            part.value = both.0.zip(both.1);
        }
    }
}

impl Outgoing {
    /// Without a type there is nothing to send.
    pub(crate) fn new(
        message_type: Option<&MessageType>,
        routes: impl IntoIterator<Item = Arc<TypedPath>>,
    ) -> Self {
        let blank = message_type.map_or(Value::Bool(false), |it| it.default_value().clone());
        let parts = routes.into_iter().map(|route| Part { route, value: None });
        let parts: Vec<Part> = parts.collect();
        let mut order: Vec<usize> = (0..parts.len()).collect();
        sort_by_key(&mut order, |&part| parts[part].route.depth());
        Self {
            message: blank.clone(),
            blank,
            parts,
            order,
            is_outdated: false,
        }
    }

    /// Gives the part with that place among the routes a value, or leaves it at its default.
    pub(crate) fn set(&mut self, part: usize, value: Option<&Value>) -> Result<(), FitError> {
        let Some(part) = self.parts.get_mut(part) else {
            return Ok(());
        };
        match (&mut part.value, value) {
            (None, None) => {}
            // Taking the equal value makes the next comparison one of pointers.
            (Some((given, _)), Some(value)) if given == value => *given = value.clone(),
            (held, Some(value)) => {
                let fitted = part.route.conform(value)?;
                self.is_outdated |= held.as_ref().is_none_or(|(_, old)| *old != fitted);
                *held = Some((value.clone(), fitted));
            }
            (held, None) => {
                *held = None;
                self.message = self.blank.clone();
                self.is_outdated = true;
            }
        }
        Ok(())
    }

    /// Brings the message up to date, and tells whether it was not.
    pub(crate) fn update(&mut self) -> Result<bool, FitError> {
        if !self.is_outdated {
            return Ok(false);
        }
        for part in self.order.iter().map(|&part| &self.parts[part]) {
            if let Some((_, fitted)) = &part.value {
                part.route.set(&mut self.message, fitted.clone())?;
            }
        }
        self.is_outdated = false;
        Ok(true)
    }

    pub(crate) fn message(&self) -> &Value {
        &self.message
    }
}

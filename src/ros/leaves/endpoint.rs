//! A leaf's hold on the client, publisher or subscription that it shares with its like.

use std::sync::Arc;

use super::Mapping;
use crate::engine::{Cx, Stop};
use crate::ros::{Ros, RosError};

type Open<T> = Box<dyn Fn(&Ros, &str) -> Result<T, RosError> + Send>;

pub(crate) struct Endpoint<T> {
    ros: Ros,
    /// Its type and QoS: what leaves must agree on, besides the name, to share one.
    traits: String,
    open: Open<T>,
    held: Option<(Arc<str>, Arc<T>)>,
}

impl<T: Send + Sync + 'static> Endpoint<T> {
    /// Opens it now if its name is known, so that discovery is under way before the first tick.
    pub(crate) fn new(
        ros: &Ros,
        mapping: &dyn Mapping,
        traits: String,
        open: impl Fn(&Ros, &str) -> Result<T, RosError> + Send + 'static,
    ) -> Result<Self, RosError> {
        let mut endpoint = Self {
            ros: ros.clone(),
            traits,
            open: Box::new(open),
            held: None,
        };
        if let Some(name) = mapping.fixed_name() {
            endpoint.named(name.into())?;
        }
        Ok(endpoint)
    }

    /// The one that the mapping names now.
    pub(crate) fn get(&mut self, mapping: &mut dyn Mapping, cx: &mut Cx) -> Result<Arc<T>, Stop> {
        match (&self.held, mapping.name(cx)?) {
            (Some((held, endpoint)), name) if *held == name => Ok(endpoint.clone()),
            (_, name) => self.named(name).map_err(|why| Stop::fault(why.to_string())),
        }
    }

    pub(crate) fn ros(&self) -> &Ros {
        &self.ros
    }

    fn named(&mut self, name: Arc<str>) -> Result<Arc<T>, RosError> {
        let key = format!("{} {}", self.ros.expand_name(&name)?, self.traits);
        let endpoint = self.ros.shared(&key, || (self.open)(&self.ros, &name))?;
        self.held = Some((name, endpoint.clone()));
        Ok(endpoint)
    }
}

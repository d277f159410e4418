//! The quality of service that a topic leaf asks for.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde::de::value::{Error, StringDeserializer};

/// A policy that is left out is chosen by the leaf.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Qos {
    pub reliability: Option<Reliability>,
    pub durability: Option<Durability>,
    pub depth: Option<Depth>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reliability {
    Reliable,
    BestEffort,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Durability {
    Volatile,
    TransientLocal,
}

/// How many messages the middleware keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "f64")]
pub(crate) struct Depth(pub u32);

impl TryFrom<f64> for Depth {
    type Error = String;

    fn try_from(depth: f64) -> Result<Self, String> {
        // The middleware sets room aside for all of them.
        const DEEPEST: f64 = 1000.0;
        match depth.fract() == 0.0 && (1.0..=DEEPEST).contains(&depth) {
            true => Ok(Self(depth as u32)),
            false => Err(format!("expected a whole number from 1 to {DEEPEST}")),
        }
    }
}

impl Qos {
    /// The attributes that set a policy, with their descriptions.
    pub(crate) const PORTS: [(&str, &str); 3] = [
        ("qos.reliability", "`reliable` or `best_effort`."),
        ("qos.durability", "`volatile` or `transient_local`."),
        ("qos.depth", "How many messages the middleware keeps."),
    ];

    /// Sets the policy of one of [`Self::PORTS`].
    pub(crate) fn set(&mut self, port: &str, text: &str) -> Result<(), String> {
        fn named<T: DeserializeOwned>(text: &str) -> Result<Option<T>, String> {
            let name = StringDeserializer::<Error>::new(text.trim().to_lowercase());
            T::deserialize(name)
                .map(Some)
                .map_err(|why| why.to_string())
        }
        match port {
            "qos.reliability" => self.reliability = named(text)?,
            "qos.durability" => self.durability = named(text)?,
            _ => self.depth = Some(text.trim().parse().unwrap_or(f64::NAN).try_into()?),
        }
        Ok(())
    }

    #[cfg(feature = "ros")]
    /// `base`, with the policies that were asked for.
    pub(crate) fn over(self, base: rclrs::QoSProfile) -> rclrs::QoSProfile {
        let base = match self.reliability {
            Some(Reliability::Reliable) => base.reliable(),
            Some(Reliability::BestEffort) => base.best_effort(),
            None => base,
        };
        let base = match self.durability {
            Some(Durability::Volatile) => base.volatile(),
            Some(Durability::TransientLocal) => base.transient_local(),
            None => base,
        };
        self.depth
            .map_or(base, |Depth(depth)| base.keep_last(depth))
    }
}

//! A service client that does not grow, however many of its requests are lost.
//!
//! rclrs keeps a buffer for each request until the response comes or the client is dropped. So a
//! client that has collected many is replaced, without a moment in which none can be used.

use std::time::{Duration, Instant};

use rclrs::Node;

use crate::ros::node::OwnedWorker;
use crate::ros::{RosError, ServiceClient, ServiceType};

const MOST_LOST: usize = 256;

/// How long a replaced client stays for the responses that are on their way.
const GRACE: Duration = Duration::from_secs(5);

pub(in crate::ros) struct Renewing {
    pub client: ServiceClient,
    name: String,
    service: &'static ServiceType,
    spare: Spare,
}

enum Spare {
    None,
    /// It has yet to find the server.
    Next(ServiceClient),
    Retired {
        _client: ServiceClient,
        since: Instant,
    },
}

impl Renewing {
    /// Its callbacks run on `worker`.
    pub(in crate::ros) fn new(
        worker: &OwnedWorker,
        node: &Node,
        name: String,
        service: &'static ServiceType,
    ) -> Result<Self, RosError> {
        Ok(Self {
            client: ServiceClient::on(worker, node, &name, service)?,
            name,
            service,
            spare: Spare::None,
        })
    }

    /// Moves a renewal on. `awaited` requests are rightly unanswered. True means that the client has
    /// just been replaced, so that those have to be made again.
    pub(in crate::ros) fn tend(&mut self, node: &Node, awaited: usize, now: Instant) -> bool {
        let mut is_replaced = false;
        self.spare = match std::mem::replace(&mut self.spare, Spare::None) {
            Spare::None if self.client.unanswered() > awaited + MOST_LOST => {
                // The old one still works, and the next call tries again.
                let next = ServiceClient::on(self.client.worker(), node, &self.name, self.service);
                next.map_or(Spare::None, Spare::Next)
            }
            Spare::Next(next) if next.is_ready() || !self.client.is_ready() => {
                is_replaced = true;
                Spare::Retired {
                    _client: std::mem::replace(&mut self.client, next),
                    since: now,
                }
            }
            Spare::Retired { since, .. } if now - since > GRACE => Spare::None,
            unchanged => unchanged,
        };
        is_replaced
    }
}

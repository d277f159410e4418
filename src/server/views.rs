//! Attaches the live views and the recorder that the parameters ask for.

use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use super::{
    Refusal,
    driver::{Driver, Program},
    events::EventTopic,
    parameter::{self, Fixed, declare, string},
    transition_log::TransitionLog,
};
use crate::{
    record::{Destination, Recorder, Tap},
    ros::log::{log_error, log_info, log_warn},
    view::{Groot2, Viewer},
};

/// Keeps the views open, and their parameters declared.
pub(super) struct Views {
    _ports: [Fixed<u16>; 2],
    pub address: Fixed<IpAddr>,
    _events: EventTopic,
    _viewer: Option<Viewer>,
    _groot2: Option<Groot2>,
}

impl Views {
    pub fn attach<H: Program>(runs: &mut Driver<H>) -> Result<Self, Refusal> {
        let node = runs.ros().node().clone();
        let port = |name, description| declare(name, 0, parameter::port, description).fixed(&node);
        let viewer_port = port("viewer_port", "The web viewer's port; 0 turns it off")?;
        let groot2_port = port("groot2_port", "The port for Groot2; 0 turns it off")?;
        let address = declare(
            "monitor_address",
            string("127.0.0.1"),
            parameter::address,
            "The address on which the web viewer and Groot2's protocol listen",
        )
        .fixed(&node)?;
        attach_recorder(runs)?;
        runs.add_observer(TransitionLog::new(runs.logger().clone()));
        let (events, observer) = EventTopic::offer(runs.ros())?;
        runs.add_observer(observer);
        Ok(Self {
            _events: events,
            _viewer: open_viewer(runs, (address.value, viewer_port.value).into()),
            _groot2: open_groot2(runs, (address.value, groot2_port.value).into()),
            _ports: [viewer_port, groot2_port],
            address,
        })
    }
}

/// A robot can do its job unwatched, so a port in use does not stop the node.
fn open_viewer<H: Program>(runs: &mut Driver<H>, address: SocketAddr) -> Option<Viewer> {
    if address.port() == 0 {
        return None;
    }
    match Viewer::listen(address, runs.standstill()) {
        Ok((viewer, observer)) => {
            runs.add_observer(observer);
            log_info!(runs.logger(), "the viewer is at http://{address}/");
            Some(viewer)
        }
        Err(error) => {
            log_error!(
                runs.logger(),
                "the viewer is off: cannot listen on {address}: {error}; \
                 check viewer_port and monitor_address"
            );
            None
        }
    }
}

fn open_groot2<H: Program>(runs: &mut Driver<H>, address: SocketAddr) -> Option<Groot2> {
    let (groot2, observer) = listen_for_groot2(runs, address)?;
    runs.add_observer(observer);
    Some(groot2)
}

/// Logs the outcome. Port 0 means off.
pub(super) fn listen_for_groot2<H: Program>(
    runs: &Driver<H>,
    address: SocketAddr,
) -> Option<(Groot2, Tap)> {
    if address.port() == 0 {
        return None;
    }
    let outcome = Groot2::listen(address);
    match &outcome {
        Ok(_) => log_info!(runs.logger(), "Groot2 can connect to {address}"),
        Err(error) => log_error!(
            runs.logger(),
            "Groot2's protocol is off: cannot listen on {address}: {error}; \
             check its port and monitor_address"
        ),
    }
    outcome.ok()
}

fn attach_recorder<H: Program>(runs: &mut Driver<H>) -> Result<(), Refusal> {
    let (node, logger) = (runs.ros().node(), runs.logger().clone());
    let folder = declare(
        "record_dir",
        string(""),
        parameter::text,
        "A folder that gets one .btlog per run, from the next run on; empty turns it off",
    )
    .live(node)?;
    let limit = declare(
        "record_limit_mb",
        500,
        |value| parameter::number_within(value, 0.01, 1e9, "megabytes"),
        "How much room the recordings in record_dir may take; the oldest are deleted",
    )
    .live(node)?;
    let setting = move || {
        Some(Destination {
            folder: Some(folder.get())
                .filter(|folder| !folder.is_empty())?
                .into(),
            limit: (limit.get() * 1e6) as u64,
        })
    };
    let warn = move |warning: &str| log_warn!(&logger, "{warning}");
    runs.add_observer(Recorder::new(setting, Arc::new(warn)));
    Ok(())
}

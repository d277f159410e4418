//! Attaches the live views and the recorder that the parameters ask for.

use std::net::{IpAddr, SocketAddr};

use rclrs::{log_error, log_info};

use super::{
    events::EventTopic,
    parameter::{self, Fixed, Live, declare, string},
    program::Refusal,
    run_loop::{Host, RunLoop},
};
use crate::view::Viewer;

/// Keeps the views open, and their parameters declared.
pub(super) struct Views {
    _ports: [Fixed<u16>; 2],
    _address: Fixed<IpAddr>,
    _record_dir: Live<String>,
    _events: EventTopic,
    _viewer: Option<Viewer>,
}

impl Views {
    pub fn attach<H: Host>(runs: &mut RunLoop<H>) -> Result<Self, Refusal> {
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
        let record_dir = declare(
            "record_dir",
            string(""),
            parameter::text,
            "A folder that gets one .btlog per run, from the next run on; empty turns it off",
        )
        .live(&node)?;
        let (events, observer) = EventTopic::offer(runs.ros())?;
        runs.add_observer(observer);
        Ok(Self {
            _events: events,
            _viewer: open_viewer(runs, (address.value, viewer_port.value).into()),
            _ports: [viewer_port, groot2_port],
            _address: address,
            _record_dir: record_dir,
        })
    }
}

/// A robot can do its job unwatched, so a port in use does not stop the node.
fn open_viewer<H: Host>(runs: &mut RunLoop<H>, address: SocketAddr) -> Option<Viewer> {
    if address.port() == 0 {
        return None;
    }
    match Viewer::listen(address) {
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

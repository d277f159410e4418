//! The middleware that the tests run on, and what keeps it on loopback.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

const FAST_DDS: &str = include_str!("../../scripts/sandbox/loopback.xml");
const CYCLONE: &str = include_str!("../../scripts/sandbox/loopback-cyclone.xml");

/// Settings of the user's that could lead traffic off this machine.
const OUTWARD_SETTINGS: [&str; 6] = [
    "FASTDDS_BUILTIN_TRANSPORTS",
    "FASTDDS_ENVIRONMENT_FILE",
    "ROS_DISCOVERY_SERVER",
    "ROS_LOCALHOST_ONLY",
    "ROS_STATIC_PEERS",
    "ROS_SUPER_CLIENT",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Middleware {
    FastDds,
    Cyclone,
}

impl Middleware {
    /// That of `RMW_IMPLEMENTATION` if it can be kept on loopback, and otherwise Fast DDS.
    pub fn chosen() -> Self {
        match std::env::var("RMW_IMPLEMENTATION") {
            Ok(name) if name == Self::Cyclone.package() => Self::Cyclone,
            _ => Self::FastDds,
        }
    }

    fn package(self) -> &'static str {
        match self {
            Self::FastDds => "rmw_fastrtps_cpp",
            Self::Cyclone => "rmw_cyclonedds_cpp",
        }
    }

    /// Its settings for loopback, under which a silent process is dropped after `lease`.
    pub(super) fn profile(self, lease: Option<Duration>) -> String {
        let xml = |time: Duration| {
            let (seconds, nanoseconds) = (time.as_secs(), time.subsec_nanos());
            format!("<sec>{seconds}</sec><nanosec>{nanoseconds}</nanosec>")
        };
        match (self, lease) {
            (Self::FastDds, None) => FAST_DDS.into(),
            (Self::Cyclone, None) => CYCLONE.into(),
            (Self::FastDds, Some(lease)) => {
                let discovery = format!(
                    "<builtin><discovery_config><leaseDuration>{}</leaseDuration>\
                     <leaseAnnouncement>{}</leaseAnnouncement></discovery_config>",
                    xml(lease),
                    xml(lease / 8),
                );
                FAST_DDS.replace("<builtin>", &discovery)
            }
            (Self::Cyclone, Some(lease)) => {
                let discovery = format!(
                    "<Discovery><LeaseDuration>{}ms</LeaseDuration>\
                     <SPDPInterval>{}ms</SPDPInterval>",
                    lease.as_millis(),
                    (lease / 8).as_millis(),
                );
                CYCLONE.replace("<Discovery>", &discovery)
            }
        }
    }

    /// The element of a profile before which addresses are its own, and from which they are peers'.
    pub fn peer_list(self) -> &'static str {
        match self {
            Self::FastDds => "<initialPeersList>",
            Self::Cyclone => "<Peers>",
        }
    }

    /// Has a command use this middleware with the settings in `profile`, and no others.
    pub fn confine(self, command: &mut Command, profile: &Path) {
        for setting in OUTWARD_SETTINGS {
            command.env_remove(setting);
        }
        command
            .env("RMW_IMPLEMENTATION", self.package())
            .env("ROS_AUTOMATIC_DISCOVERY_RANGE", "SYSTEM_DEFAULT");
        match self {
            Self::FastDds => command
                .env("FASTRTPS_DEFAULT_PROFILES_FILE", profile)
                .env("FASTDDS_DEFAULT_PROFILES_FILE", profile),
            Self::Cyclone => command.env("CYCLONEDDS_URI", profile),
        };
    }
}

//! The ROS 2 node that stands in for Nav2's `bt_navigator`.

#[cfg(feature = "ros")]
fn main() -> std::process::ExitCode {
    bt_executor::Extensions::new().run_navigator()
}

#[cfg(not(feature = "ros"))]
fn main() -> std::process::ExitCode {
    eprintln!(
        "bt_navigator was built without the feature `ros`; source ROS 2 and build it with that"
    );
    2.into()
}

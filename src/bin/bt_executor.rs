//! The ROS 2 node that runs behavior trees.

#[cfg(feature = "ros")]
fn main() -> std::process::ExitCode {
    bt_executor::Extensions::new().run_executor()
}

#[cfg(not(feature = "ros"))]
fn main() -> std::process::ExitCode {
    eprintln!(
        "bt_executor was built without the feature `ros`; source ROS 2 and build it with that"
    );
    2.into()
}

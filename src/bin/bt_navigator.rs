//! The ROS 2 node that stands in for Nav2's `bt_navigator`.

fn main() -> std::process::ExitCode {
    bt_executor::run_navigator(|_, _| Ok(()))
}

//! The ROS 2 node that runs behavior trees.

fn main() -> std::process::ExitCode {
    bt_executor::run(|_, _| Ok(()))
}

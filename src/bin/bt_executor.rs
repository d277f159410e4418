//! The ROS 2 node that runs behavior trees.

fn main() -> std::process::ExitCode {
    bt_executor::cli::check_node_arguments(
        "bt_executor",
        "Runs behavior trees in a ROS 2 node. config/bt_executor.yaml lists its parameters.",
        "-p tree_file:=FILE [--params-file FILE]",
    );
    bt_executor::run(|_, _| Ok(()))
}

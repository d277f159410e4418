//! Tools for tree files.

fn main() -> std::process::ExitCode {
    bt_executor::cli::main()
}

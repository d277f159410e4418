//! Tools for tree files.

fn main() -> std::process::ExitCode {
    bt_executor::Extensions::new().run_btx()
}

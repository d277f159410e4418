//! A node that runs trees as `bt_executor` does, and knows two more leaves.

use bt_executor::{In, Job, Out, Outcome, Status, ports};

ports! { struct ReadPorts { file: In<String>, text: Out<String> } }
ports! { struct SayPorts { text: In<String> } }

/// Runs on a thread of its own, so it may block.
fn read_file(ports: ReadPorts, job: Job) -> Outcome {
    job.set(ports.text, std::fs::read_to_string(job.get(ports.file)?)?);
    Ok(())
}

fn main() -> std::process::ExitCode {
    bt_executor::run(|nodes, _ros| {
        nodes.thread("ReadFile", read_file);
        nodes.action("Say", |ports: &SayPorts, cx| {
            println!("{}", cx.get(ports.text)?);
            Ok(Status::Success)
        });
        Ok(())
    })
}

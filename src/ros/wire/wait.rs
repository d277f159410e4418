//! One turn of a wait set.

use std::time::Duration;

use rclrs::{RclReturnCode, RclrsError, WaitSet, Waitable};

use super::responses;
use crate::ros::log::{log_error, throttled};

const LOGGER: &str = "bt_executor.wait_set";
const LOG_PERIOD: Duration = Duration::from_secs(1);

/// Moves endpoints into a wait set.
pub(crate) fn add(wait_set: &mut WaitSet, waitables: &mut Vec<Waitable>) {
    if !waitables.is_empty() {
        report(wait_set.add(waitables.drain(..)));
    }
}

/// Waits, and has `run` call each endpoint's callback. False if nothing came in time.
///
/// Unlike rclrs's own loop it goes on after an error, since goals may be in flight.
pub(crate) fn run_ready(
    wait_set: &mut WaitSet,
    timeout: Option<Duration>,
    run: &dyn Fn(&mut dyn FnMut()),
) -> bool {
    let waited = wait_set.wait(timeout, |ready, endpoint| {
        responses::prepare(endpoint);
        // SAFETY: rclrs asks for the payload of the endpoint's worker. These belong to a node,
        // whose payload is `()`, and rclrs checks the type before it uses one.
        run(&mut || report(unsafe { endpoint.execute(ready, &mut ()) }));
        Ok(())
    });
    match waited {
        Ok(()) => return true,
        Err(RclrsError::RclError {
            code: RclReturnCode::Timeout,
            ..
        }) => {}
        failed => {
            report(failed);
            // The next turn is likely to fail too.
            std::thread::sleep(Duration::from_millis(1));
        }
    }
    false
}

fn report(outcome: Result<(), RclrsError>) {
    if let Err(error) = outcome {
        throttled!(LOG_PERIOD, log_error!(LOGGER, "{error}"));
    }
}

//! The counts that the parallel nodes take.

use crate::engine::Stop;

/// A negative count is taken from the end: -1 is all children.
#[inline]
pub fn resolve(port: &str, count: i32, children: usize) -> Result<usize, Stop> {
    match usize::try_from(count) {
        Ok(count) if count > children => Err(too_high(port, count, children)),
        Ok(count) => Ok(count),
        Err(_) => Ok((children + 1).saturating_add_signed(count as isize)),
    }
}

#[cold]
fn too_high(port: &str, count: usize, children: usize) -> Stop {
    Stop::fault(format!(
        "`{port}` is {count}, but there are only {children} children"
    ))
}

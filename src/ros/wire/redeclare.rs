//! Takes the place of a parameter that rclrs has declared for itself.

use std::sync::Arc;

use rclrs::{DeclarationError, MandatoryParameter, Node, ParameterBuilder};

/// Declares the flag `name` although it exists. rclrs makes `use_sim_time` read-only and has no way
/// to undo that, while only its own services can list what users' code declares.
///
/// rclrs checks that a name is free, validates the value, and then stores the parameter over any
/// other. So this one has a free name of the same length, until it is first validated, and
/// gets no override.
pub(crate) fn redeclare_flag(
    node: &Node,
    name: &'static str,
    complete: impl FnOnce(ParameterBuilder<'_, bool>) -> ParameterBuilder<'_, bool>,
    validate: impl Fn(bool) -> Result<(), String> + Send + Sync + 'static,
) -> Result<MandatoryParameter<bool>, DeclarationError> {
    let (free, renamed) = (
        Arc::<str>::from("?".repeat(name.len())),
        std::sync::Once::new(),
    );
    let builder = complete(node.declare_parameter(free.clone()));
    let validate = move |value: &bool| {
        // SAFETY: the lengths are equal, and the new bytes are UTF-8. The only other holder is the
        // builder, on this thread, which has no borrow of the name while it validates.
        renamed.call_once(|| unsafe {
            let bytes = Arc::as_ptr(&free).cast::<u8>().cast_mut();
            bytes.copy_from_nonoverlapping(name.as_ptr(), name.len());
        });
        validate(*value)
    };
    builder.validate(validate).mandatory()
}

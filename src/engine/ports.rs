//! Typed handles to a node's ports.

use std::marker::PhantomData;

use super::{Direction, Key, Need, Port, Stop};
use crate::value::{Mismatch, PortValue, Value};

/// Declares a node's ports, as a struct of [`In`], [`Optional`], [`Out`] and [`InOut`] handles.
///
/// The struct's doc comment describes the node, and each field's describes its port. A default is
/// a value, or a string as a tree would write it, such as `"{goal}"`.
///
/// ```
/// use bt_executor::{In, Out, ports};
///
/// ports! {
///     /// Charges the battery.
///     struct ChargePorts {
///         /// Percentage at which charging ends.
///         target: In<f64> = 80.0,
///         level: Out<f64>,
///     }
/// }
/// ```
#[macro_export]
macro_rules! ports {
    (
        $(#[doc = $doc:literal])*
        $visibility:vis struct $name:ident {$(
            $(#[doc = $port_doc:literal])*
            $port_visibility:vis $port:ident: $handle:ty $(= $default:expr)?
        ),+ $(,)?}
    ) => {
        $(#[doc = $doc])*
        #[derive(Clone, Copy)]
        $visibility struct $name {$(
            $(#[doc = $port_doc])*
            $port_visibility $port: $handle,
        )+}

        impl $crate::Ports for $name {
            const DESCRIPTION: &'static str = concat!($($doc),*);

            fn declare() -> ::std::vec::Vec<$crate::Port> {
                ::std::vec![$(
                    <$handle as $crate::Handle>::declare(stringify!($port).trim_start_matches("r#"))
                        .described(concat!($($port_doc),*))
                        $(.with_default($default))?
                ),+]
            }

            fn bind(key_of: &mut dyn FnMut(&str) -> $crate::Key) -> Self {
                Self {$($port: {
                    let name = stringify!($port).trim_start_matches("r#");
                    $crate::Handle::new(name, key_of(name))
                }),+}
            }
        }
    };
}

/// A struct made by [`ports!`], or `()` for a node without ports.
pub trait Ports: Copy + Send + 'static {
    #[doc(hidden)]
    const DESCRIPTION: &'static str;
    #[doc(hidden)]
    fn declare() -> Vec<Port>;
    #[doc(hidden)]
    fn bind(key_of: &mut dyn FnMut(&str) -> Key) -> Self;
}

impl Ports for () {
    const DESCRIPTION: &'static str = "";

    fn declare() -> Vec<Port> {
        Vec::new()
    }

    fn bind(_: &mut dyn FnMut(&str) -> Key) {}
}

/// What [`ports!`] needs of a field.
pub trait Handle: Copy {
    #[doc(hidden)]
    fn declare(name: &'static str) -> Port;
    #[doc(hidden)]
    fn new(name: &'static str, key: Key) -> Self;
    /// The entry that the tree connects it to.
    fn key(self) -> Key;
}

/// A port that can be read.
pub trait Input: Handle {
    /// What reading gives.
    type Read;

    #[doc(hidden)]
    fn read(
        self,
        value: Option<&Value>,
        explain_missing: impl FnOnce() -> Option<String>,
    ) -> Result<Self::Read, Stop>;
}

/// A port that can be written.
pub trait Output: Handle {
    /// What writing takes.
    type Written: PortValue;
}

macro_rules! handle {
    ($(#[doc = $doc:literal] $name:ident, $direction:ident, $need:ident;)*) => {$(
        #[doc = $doc]
        pub struct $name<T> {
            #[allow(dead_code, reason = "only inputs have errors to name it in")]
            name: &'static str,
            key: Key,
            carries: PhantomData<fn() -> T>,
        }

        impl<T> Clone for $name<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $name<T> {}

        impl<T: PortValue> Handle for $name<T> {
            fn declare(name: &'static str) -> Port {
                Port::new::<T>(name, Direction::$direction).needed(Need::$need)
            }

            fn new(name: &'static str, key: Key) -> Self {
                Self { name, key, carries: PhantomData }
            }

            #[inline]
            fn key(self) -> Key {
                self.key
            }
        }
    )*};
}

handle! {
    /// An input. Reading it is a fault if it has no value.
    In, Input, AtTick;
    /// An input that reads as `None` if the tree leaves it out or its key has no value.
    Optional, Input, Optional;
    /// An output.
    Out, Output, Optional;
    /// A port that is both read and written.
    InOut, InOut, AtTick;
}

impl<T: PortValue> Input for In<T> {
    type Read = T;

    #[inline]
    fn read(
        self,
        value: Option<&Value>,
        explain_missing: impl FnOnce() -> Option<String>,
    ) -> Result<T, Stop> {
        match value {
            Some(value) => T::from_value(value).map_err(|why| mismatched(self.name, value, &why)),
            None => Err(missing(self.name, explain_missing())),
        }
    }
}

impl<T: PortValue> Input for InOut<T> {
    type Read = T;

    #[inline]
    fn read(
        self,
        value: Option<&Value>,
        explain_missing: impl FnOnce() -> Option<String>,
    ) -> Result<T, Stop> {
        In::new(self.name, self.key).read(value, explain_missing)
    }
}

impl<T: PortValue> Input for Optional<T> {
    type Read = Option<T>;

    #[inline]
    fn read(
        self,
        value: Option<&Value>,
        explain_missing: impl FnOnce() -> Option<String>,
    ) -> Result<Option<T>, Stop> {
        value
            .map(|_| In::new(self.name, self.key).read(value, explain_missing))
            .transpose()
    }
}

impl<T: PortValue> Output for Out<T> {
    type Written = T;
}

impl<T: PortValue> Output for InOut<T> {
    type Written = T;
}

#[cold]
pub(super) fn missing(port: &str, why: Option<String>) -> Stop {
    Stop::fault(match why {
        None => format!("port `{port}` is not set"),
        Some(why) => format!("port `{port}` reads {why}"),
    })
}

#[cold]
fn mismatched(port: &str, value: &Value, why: &Mismatch) -> Stop {
    Stop::fault(format!("port `{port}`: {why}, found {}", value.describe()))
}

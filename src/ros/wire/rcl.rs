//! rcl's own parser of arguments and parameter files, and its remapping.
//!
//! rclrs keeps these to itself. The library is opened at run time, since `btx` links no ROS.
//! The structs are the same from Humble to Rolling.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use libloading::Library;

use super::library::{function, text};
use crate::value::Value;

/// `rcutils_allocator_t`
#[repr(C)]
#[derive(Clone, Copy)]
struct Allocator {
    allocate: *const c_void,
    deallocate: unsafe extern "C" fn(memory: *mut c_void, state: *mut c_void),
    reallocate: *const c_void,
    zero_allocate: *const c_void,
    state: *mut c_void,
}

/// `rcl_arguments_t` or `rcutils_string_map_t`. Each starts as null.
#[repr(C)]
struct Opaque(*mut c_void);

/// `rcutils_error_string_t`
#[repr(C)]
struct ErrorString([c_char; 1024]);

/// The start of `rcl_params_t`.
#[repr(C)]
struct Params {
    node_names: *const *const c_char,
    nodes: *const NodeParams,
    count: usize,
}

/// `rcl_node_params_t`
#[repr(C)]
struct NodeParams {
    names: *const *const c_char,
    values: *const Variant,
    count: usize,
    capacity: usize,
}

/// `rcl_variant_t`
#[repr(C)]
struct Variant {
    flag: *const bool,
    integer: *const i64,
    real: *const f64,
    text: *const c_char,
    /// No YAML gives these.
    bytes: *const c_void,
    flags: *const Array<bool>,
    integers: *const Array<i64>,
    reals: *const Array<f64>,
    texts: *const Texts,
}

#[repr(C)]
struct Array<T> {
    items: *const T,
    count: usize,
}

/// The start of `rcutils_string_array_t`.
#[repr(C)]
struct Texts {
    count: usize,
    items: *const *const c_char,
}

type Text = *const c_char;
type NewText = *mut *mut c_char;
type RemapNode =
    unsafe extern "C" fn(*const Opaque, *const Opaque, Text, Allocator, NewText) -> c_int;
type RemapName = unsafe extern "C" fn(
    *const Opaque,
    *const Opaque,
    Text,
    Text,
    Text,
    Allocator,
    NewText,
) -> c_int;

macro_rules! functions {
    ($($name:ident: $signature:ty,)+) => {
        struct Rcl {
            library: Library,
            $($name: $signature,)+
        }

        fn open() -> Result<Rcl, String> {
            // SAFETY: it is the sourced ROS's, and a node has it loaded already. Each type is that
            // of the function in rcl's headers. The library is kept for good.
            unsafe {
                let library = Library::new(libloading::library_filename("rcl"));
                let library = library.map_err(|why| format!("source ROS 2 first: {why}"))?;
                Ok(Rcl { $($name: function(&library, stringify!($name))?,)+ library })
            }
        }
    };
}

functions! {
    rcutils_get_default_allocator: extern "C" fn() -> Allocator,
    rcutils_get_error_string: extern "C" fn() -> ErrorString,
    rcutils_reset_error: extern "C" fn(),
    rcutils_string_map_init: unsafe extern "C" fn(*mut Opaque, usize, Allocator) -> c_int,
    rcutils_string_map_fini: unsafe extern "C" fn(*mut Opaque) -> c_int,
    rcl_parse_arguments: unsafe extern "C" fn(c_int, *const Text, Allocator, *mut Opaque) -> c_int,
    rcl_arguments_fini: unsafe extern "C" fn(*mut Opaque) -> c_int,
    rcl_arguments_get_count_unparsed_ros: unsafe extern "C" fn(*const Opaque) -> c_int,
    rcl_arguments_get_param_overrides: unsafe extern "C" fn(*const Opaque, *mut *mut Params) -> c_int,
    rcl_yaml_node_struct_fini: unsafe extern "C" fn(*mut Params),
    rcl_expand_topic_name:
        unsafe extern "C" fn(Text, Text, Text, *const Opaque, Allocator, NewText) -> c_int,
    rcl_remap_node_name: RemapNode,
    rcl_remap_node_namespace: RemapNode,
    rcl_remap_topic_name: RemapName,
    rcl_remap_service_name: RemapName,
}

fn rcl() -> Result<&'static Rcl, String> {
    static RCL: LazyLock<Result<Rcl, String>> = LazyLock::new(open);
    RCL.as_ref().map_err(Clone::clone)
}

impl Rcl {
    /// The error is rcl's sentence, without its places in rcl's source.
    fn check(&self, code: c_int) -> Result<(), String> {
        if code == 0 {
            return Ok(());
        }
        let error = (self.rcutils_get_error_string)();
        (self.rcutils_reset_error)();
        // SAFETY: rcutils ends it with a zero.
        let error = unsafe { text(error.0.as_ptr()) };
        let sentence = error.split(", at ").next().unwrap_or_default();
        Err(sentence.trim().into())
    }

    /// # Safety
    /// `call` leaves null, or a string of the allocator's.
    unsafe fn new_text(
        &self,
        call: impl FnOnce(Allocator, NewText) -> c_int,
    ) -> Result<Option<String>, String> {
        let (allocator, mut made) = ((self.rcutils_get_default_allocator)(), null_mut());
        self.check(call(allocator, &mut made))?;
        // SAFETY: by the contract above.
        Ok((!made.is_null()).then(|| unsafe {
            let copy = text(made);
            (allocator.deallocate)(made.cast(), allocator.state);
            copy
        }))
    }
}

fn c_string(text: &str) -> Result<CString, String> {
    CString::new(text).map_err(|_| format!("{text:?} holds a zero byte"))
}

/// The distribution of the rcl that is loaded, by the functions that it has. Rolling reads as Lyrical.
#[cfg_attr(not(feature = "ros"), allow(dead_code, reason = "only a node asks"))]
pub(in crate::ros) fn distribution() -> Result<&'static str, String> {
    let library = &rcl()?.library;
    // SAFETY: the address is not used.
    let has = |name| unsafe { function::<*const c_void>(library, name) }.is_ok();
    Ok(if !has("rcl_node_type_description_service_init") {
        "humble"
    } else if has("rcl_subscription_options_set_acceptable_buffer_backends") {
        "lyrical"
    } else if has("rcl_timer_init") {
        "jazzy"
    } else {
        "kilted"
    })
}

/// `name` made absolute for that node, or why it is no name.
pub(in crate::ros) fn expand(name: &str, node: &str, namespace: &str) -> Result<String, String> {
    let (rcl, name) = (rcl()?, c_string(name)?);
    let (node, namespace) = (c_string(node)?, c_string(namespace)?);
    let mut substitutions = Opaque(null_mut());
    // SAFETY: the strings outlive the call, and the map is made before it and ended after it.
    let expanded = unsafe {
        let allocator = (rcl.rcutils_get_default_allocator)();
        rcl.check((rcl.rcutils_string_map_init)(
            &mut substitutions,
            0,
            allocator,
        ))?;
        let expanded = rcl.new_text(|allocator, made| {
            let [name, node, namespace] = [&name, &node, &namespace].map(|it| it.as_ptr());
            (rcl.rcl_expand_topic_name)(name, node, namespace, &substitutions, allocator, made)
        });
        (rcl.rcutils_string_map_fini)(&mut substitutions);
        expanded
    };
    Ok(expanded?.unwrap_or_default())
}

/// The parameters under one node's name or pattern. `[]` is an empty list.
pub(in crate::ros) type Section = (String, Vec<(String, Value)>);

/// What rcl has made of the words after `--ros-args`.
pub(in crate::ros) struct Parsed {
    rcl: &'static Rcl,
    arguments: Opaque,
}

// SAFETY: it is plain memory, which rcl only reads until it is dropped.
unsafe impl Send for Parsed {}
// SAFETY: as above.
unsafe impl Sync for Parsed {}

impl Parsed {
    pub(in crate::ros) fn new(words: &[&str]) -> Result<Self, String> {
        let (rcl, mut strings) = (rcl()?, vec![CString::from(c"--ros-args")]);
        for word in words {
            strings.push(c_string(word)?);
        }
        let words: Vec<_> = strings.iter().map(|word| CStr::as_ptr(word)).collect();
        let count = c_int::try_from(words.len()).map_err(|why| why.to_string())?;
        let (allocator, mut arguments) =
            ((rcl.rcutils_get_default_allocator)(), Opaque(null_mut()));
        // SAFETY: rcl copies the words. If it fails, it leaves nothing to free.
        rcl.check(unsafe {
            (rcl.rcl_parse_arguments)(count, words.as_ptr(), allocator, &mut arguments)
        })?;
        Ok(Self { rcl, arguments })
    }

    /// Whether rcl passed over a word.
    pub(in crate::ros) fn has_unknown(&self) -> bool {
        // SAFETY: the arguments were parsed.
        unsafe { (self.rcl.rcl_arguments_get_count_unparsed_ros)(&self.arguments) != 0 }
    }

    /// In the order in which their names first came.
    pub(in crate::ros) fn sections(&self) -> Result<Vec<Section>, String> {
        let (mut params, mut sections) = (null_mut(), Vec::new());
        // SAFETY: rcl gives null or a copy, whose counts are those of its arrays. It is freed last.
        unsafe {
            let get = self.rcl.rcl_arguments_get_param_overrides;
            self.rcl.check(get(&self.arguments, &mut params))?;
            for index in 0..params.as_ref().map_or(0, |params| params.count) {
                let (node, mut values) = (&*(*params).nodes.add(index), Vec::new());
                for index in (0..node.count).filter(|&it| !node.names.add(it).read().is_null()) {
                    values.push((text(*node.names.add(index)), read(&*node.values.add(index))));
                }
                sections.push((text(*(*params).node_names.add(index)), values));
            }
            (self.rcl.rcl_yaml_node_struct_fini)(params);
        }
        Ok(sections)
    }

    /// The name and the namespace that a node made as `name` gets.
    pub(in crate::ros) fn node(&self, name: &str) -> Result<(String, String), String> {
        let remap = |remap: RemapNode, name: &str| {
            let name = c_string(name)?;
            // SAFETY: the name outlives the call, and there need be no local arguments.
            unsafe {
                (self.rcl).new_text(|allocator, made| {
                    remap(null(), &self.arguments, name.as_ptr(), allocator, made)
                })
            }
        };
        let name = remap(self.rcl.rcl_remap_node_name, name)?.unwrap_or(name.into());
        let namespace = remap(self.rcl.rcl_remap_node_namespace, &name)?;
        Ok((name, namespace.unwrap_or("/".into())))
    }

    /// What a rule makes of an [expanded](expand) name, if one applies to it.
    pub(in crate::ros) fn remap(
        &self,
        name: &str,
        is_service: bool,
        node: &str,
        namespace: &str,
    ) -> Result<Option<String>, String> {
        let remap = match is_service {
            true => self.rcl.rcl_remap_service_name,
            false => self.rcl.rcl_remap_topic_name,
        };
        let strings = [c_string(name)?, c_string(node)?, c_string(namespace)?];
        let [name, node, namespace] = strings.each_ref().map(|it| it.as_ptr());
        // SAFETY: the strings outlive the call, and there need be no local arguments.
        unsafe {
            self.rcl.new_text(|allocator, made| {
                remap(
                    null(),
                    &self.arguments,
                    name,
                    node,
                    namespace,
                    allocator,
                    made,
                )
            })
        }
    }
}

impl Drop for Parsed {
    fn drop(&mut self) {
        // SAFETY: the arguments were parsed, and nothing uses them again.
        unsafe { (self.rcl.rcl_arguments_fini)(&mut self.arguments) };
    }
}

/// # Safety
/// Each pointer of `variant` is null or valid.
unsafe fn read(variant: &Variant) -> Value {
    // SAFETY: by the contract above; an array holds `count` items.
    unsafe {
        let list =
            |count, item: &dyn Fn(usize) -> Value| Value::List((0..count).map(item).collect());
        if let Some(flag) = variant.flag.as_ref() {
            Value::Bool(*flag)
        } else if let Some(integer) = variant.integer.as_ref() {
            Value::Int(*integer)
        } else if let Some(real) = variant.real.as_ref() {
            Value::Real(*real)
        } else if !variant.text.is_null() {
            Value::Text(text(variant.text).into())
        } else if let Some(it) = variant.flags.as_ref() {
            list(it.count, &|index| Value::Bool(*it.items.add(index)))
        } else if let Some(it) = variant.integers.as_ref() {
            list(it.count, &|index| Value::Int(*it.items.add(index)))
        } else if let Some(it) = variant.reals.as_ref() {
            list(it.count, &|index| Value::Real(*it.items.add(index)))
        } else if let Some(it) = variant.texts.as_ref() {
            list(it.count, &|index| {
                Value::Text(text(*it.items.add(index)).into())
            })
        } else {
            Value::List([].into())
        }
    }
}

//! Loads a type's libraries and reads its description. Nothing loaded here is ever unloaded:
//! the middleware keeps pointers into the libraries.

use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_void};
use std::sync::{LazyLock, Mutex, OnceLock};

use libloading::Library;

use super::abi::{Generation, Member, Members, Sequence, TypeSupport};
use super::types::{ActionType, MessageType, Native, NativeField, ServiceType, Support};
use crate::ros::types::field::{Element, Field, FieldType, Integer, Shape};
use crate::ros::types::index::{self, Interface, InterfaceKind};
use crate::ros::{TypeError, lock};
use crate::value::Layout;

/// C forbids empty structs, so rosidl gives an empty message this one member.
const PLACEHOLDER: &str = "structure_needs_at_least_one_member";

type Cache<T> = LazyLock<Mutex<HashMap<String, &'static T>>>;

/// What `cache` holds under `key`, made and kept for good on first use.
fn cached<T, E>(
    cache: &Cache<T>,
    key: &str,
    make: impl FnOnce() -> Result<T, E>,
) -> Result<&'static T, E> {
    if let Some(known) = lock(cache).get(key) {
        return Ok(known);
    }
    let made = make()?;
    let mut cache = lock(cache);
    Ok(cache
        .entry(key.to_owned())
        .or_insert_with(|| Box::leak(Box::new(made))))
}

fn load<T>(
    cache: &Cache<T>,
    name: &str,
    kind: InterfaceKind,
    read: impl FnOnce(&Loader) -> Result<T, String>,
) -> Result<&'static T, TypeError> {
    cached(cache, name, || {
        let interface = Interface::find(name, kind)?;
        let name = interface.full_name();
        let loaded = Loader::open(interface).and_then(|loader| read(&loader));
        loaded.map_err(|problem| TypeError::Unusable { name, problem })
    })
}

impl MessageType {
    /// Loads an installed message type such as `std_msgs/msg/String`.
    pub fn load(name: &str) -> Result<&'static Self, TypeError> {
        static CACHE: Cache<&'static MessageType> = LazyLock::new(Mutex::default);
        load(&CACHE, name, InterfaceKind::Message, |loader| {
            loader.message("")
        })
        .copied()
    }

    /// Loads any generated message by its full name, parts of services and actions included.
    #[cfg(feature = "ros")]
    pub(super) fn load_part(name: &str) -> Result<&'static Self, TypeError> {
        static CACHE: Cache<&'static MessageType> = LazyLock::new(Mutex::default);
        let (folder, message) = name.rsplit_once('/').unwrap_or_default();
        let kind = match folder.rsplit('/').next() {
            Some("srv") => InterfaceKind::Service,
            Some("action") => InterfaceKind::Action,
            _ => InterfaceKind::Message,
        };
        let suffix = message.find('_').map_or("", |start| &message[start..]);
        let whole = name.strip_suffix(suffix).unwrap_or(name);
        let part = cached(&CACHE, name, || {
            let loader = Loader::open(Interface::find(whole, kind)?);
            let name = name.to_owned();
            let part = loader.and_then(|loader| loader.message(suffix));
            part.map_err(|problem| TypeError::Unusable { name, problem })
        });
        part.copied()
    }
}

impl ServiceType {
    /// Loads an installed service type such as `std_srvs/srv/SetBool`.
    pub fn load(name: &str) -> Result<&'static Self, TypeError> {
        static CACHE: Cache<ServiceType> = LazyLock::new(Mutex::default);
        load(&CACHE, name, InterfaceKind::Service, |loader| {
            loader.service("")
        })
    }
}

impl ActionType {
    /// Loads an installed action type such as `nav2_msgs/action/Spin`.
    pub fn load(name: &str) -> Result<&'static Self, TypeError> {
        static CACHE: Cache<ActionType> = LazyLock::new(Mutex::default);
        load(&CACHE, name, InterfaceKind::Action, |loader| {
            Ok(Self {
                name: loader.interface.full_name(),
                goal: loader.message("_Goal")?,
                result: loader.message("_Result")?,
                feedback: loader.message("_Feedback")?,
                send_goal: loader.service("_SendGoal")?,
                get_result: loader.service("_GetResult")?,
                feedback_message: loader.message("_FeedbackMessage")?,
            })
        })
    }
}

struct Loader {
    interface: Interface,
    generation: Generation,
    introspection: &'static Library,
    type_support: &'static Library,
}

impl Loader {
    fn open(interface: Interface) -> Result<Self, String> {
        static CACHE: Cache<Library> = LazyLock::new(Mutex::default);
        let distribution = std::env::var("ROS_DISTRO").unwrap_or_default();
        let generation = Generation::of(&distribution).ok_or_else(|| {
            format!("ROS_DISTRO is `{distribution}`; humble, jazzy, kilted, lyrical and rolling are supported")
        })?;
        let open = |kind: &str| {
            let file = libloading::library_filename(format!("{}__{kind}", interface.package));
            let path = interface.prefix.join("lib").join(file);
            // SAFETY: this is a library that rosidl generated, from the ROS that the user sourced.
            // Its initializers do no more than when it is linked.
            cached(&CACHE, &path.to_string_lossy(), || unsafe {
                Library::new(&path)
            })
            .map_err(|error| error.to_string())
        };
        Ok(Self {
            introspection: open("rosidl_typesupport_introspection_c")?,
            type_support: open("rosidl_typesupport_c")?,
            generation,
            interface,
        })
    }

    /// Calls one of the generated `..._type_support_handle__...` functions.
    fn handle(&self, library: &Library, getter: &str, suffix: &str) -> Result<Support, String> {
        let Interface {
            package,
            kind,
            name,
            ..
        } = &self.interface;
        let folder = kind.folder();
        let symbol = format!("{getter}_type_support_handle__{package}__{folder}__{name}{suffix}");
        // SAFETY: every function of this name takes nothing and returns a pointer to a static.
        let handle =
            unsafe { function::<unsafe extern "C" fn() -> *const c_void>(library, &symbol)?() };
        if handle.is_null() {
            Err(format!("{symbol} returned null"))
        } else {
            Ok(Support(handle))
        }
    }

    fn service(&self, suffix: &str) -> Result<ServiceType, String> {
        Ok(ServiceType {
            name: self.interface.full_name() + suffix,
            request: self.message(&format!("{suffix}_Request"))?,
            response: self.message(&format!("{suffix}_Response"))?,
            support: self.handle(
                self.type_support,
                "rosidl_typesupport_c__get_service",
                suffix,
            )?,
        })
    }

    fn message(&self, suffix: &str) -> Result<&'static MessageType, String> {
        let getter = "rosidl_typesupport_introspection_c__get_message";
        let description = self.handle(self.introspection, getter, suffix)?.0.cast();
        // SAFETY: it is an introspection handle.
        let message = unsafe { self.describe(description) }?;
        let support = self.handle(
            self.type_support,
            "rosidl_typesupport_c__get_message",
            suffix,
        )?;
        message.topic.get_or_init(|| support);
        Ok(message)
    }

    /// # Safety
    /// `handle` is a message's introspection handle.
    unsafe fn describe(&self, handle: *const TypeSupport) -> Result<&'static MessageType, String> {
        // SAFETY: by the contract above, and it is read with the layout that it is found to have.
        unsafe {
            match Generation::of_description((*handle).data) {
                found if !found.contains(&self.generation) => Err(
                    "it, or a type in it, was built for another ROS 2 than ROS_DISTRO names".into(),
                ),
                [Generation::Original] => self.describe_as::<(), ()>(handle),
                [Generation::Buffers] => self.describe_as::<bool, bool>(handle),
                _ => self.describe_as::<bool, ()>(handle),
            }
        }
    }

    /// # Safety
    /// `handle` is a message's introspection handle, and its structs are `Members<K, B>`.
    unsafe fn describe_as<K, B>(
        &self,
        handle: *const TypeSupport,
    ) -> Result<&'static MessageType, String> {
        static CACHE: Cache<MessageType> = LazyLock::new(Mutex::default);
        // SAFETY: by the contract above; the description is a static of a library that stays loaded.
        let (whole, members, namespace, message) = unsafe {
            let whole = &*(*handle).data.cast::<Members<K, B>>();
            let members = std::slice::from_raw_parts(whole.members, whole.member_count as usize);
            (
                whole,
                members,
                text(whole.message_namespace),
                text(whole.message_name),
            )
        };
        let (package, folder) = namespace.rsplit_once("__").unwrap_or_default();
        let name = format!("{package}/{folder}/{message}");
        // Two workspaces can define one name differently, so the address is part of the key.
        cached(&CACHE, &format!("{name}@{whole:p}"), || {
            let mut fields = Vec::new();
            let mut native_fields = Vec::new();
            for member in members {
                // SAFETY: the member comes from the same description.
                let (field, native) = unsafe { self.describe_member(member, whole.size_of) }?;
                if field.name != PLACEHOLDER {
                    fields.push(field);
                    native_fields.push(native);
                }
            }
            let (init, fini) = (whole.init_function.zip(whole.fini_function))
                .ok_or_else(|| format!("`{name}` has no init and fini functions"))?;
            Ok(MessageType {
                layout: Layout::new(&name, fields.iter().map(|field| field.name.as_str())),
                constants: index::constants(package, folder, &message),
                name: name.clone(),
                fields,
                default: OnceLock::new(),
                topic: OnceLock::new(),
                native: Native {
                    size: whole.size_of,
                    init,
                    fini,
                    fields: native_fields,
                },
            })
        })
    }

    /// # Safety
    /// `member` is part of a description that meets the contract of [`Self::describe_as`].
    unsafe fn describe_member<K, B>(
        &self,
        member: &Member<K, B>,
        message_size: usize,
    ) -> Result<(Field, NativeField), String> {
        // SAFETY: a member's name is a C string literal.
        let name = unsafe { text(member.name) };
        let mut native = NativeField {
            offset: member.offset as usize,
            resize: member.resize_function,
            assign: None,
            assign_wide: None,
            may_be_buffer: self.generation == Generation::Buffers
                && (member.type_id, member.is_array, member.array_size) == (8, true, 0)
                && member.offset as usize + size_of::<Sequence>() < message_size,
        };
        let bound = Some(member.string_upper_bound).filter(|bound| *bound > 0);
        let integer = |signed, bytes| Element::Integer(Integer { signed, bytes });
        let element = match member.type_id {
            1 => Element::Float32,
            2 => Element::Float64,
            6 => Element::Bool,
            4 | 7 | 8 => integer(false, 1),
            9 => integer(true, 1),
            5 | 10 => integer(false, 2),
            11 => integer(true, 2),
            12 => integer(false, 4),
            13 => integer(true, 4),
            14 => integer(false, 8),
            15 => integer(true, 8),
            16 => {
                let symbol = "rosidl_runtime_c__String__assignn";
                // SAFETY: `Assign<u8>` is its signature in rosidl_runtime_c.
                native.assign = Some(unsafe { function(self.introspection, symbol) }?);
                Element::String { bound }
            }
            17 => {
                let symbol = "rosidl_runtime_c__U16String__assignn";
                // SAFETY: `Assign<u16>` is its signature in rosidl_runtime_c.
                native.assign_wide = Some(unsafe { function(self.introspection, symbol) }?);
                Element::WideString { bound }
            }
            18 if !member.members.is_null() => {
                // SAFETY: a nested message's handle comes from the same generator.
                Element::Message(unsafe { self.describe(member.members) }?)
            }
            id => {
                return Err(format!(
                    "the field `{name}` is of an unsupported kind ({id})"
                ));
            }
        };
        let shape = match (member.is_array, member.array_size) {
            (false, _) => Shape::Single,
            (true, 0) => Shape::Sequence { bound: None },
            (true, size) if member.is_upper_bound => Shape::Sequence { bound: Some(size) },
            (true, size) => Shape::Array(size),
        };
        Ok((
            Field {
                name,
                kind: FieldType { element, shape },
            },
            native,
        ))
    }
}

/// Looks a function up in `library` and the libraries it depends on.
///
/// # Safety
/// `F` is the function's type.
pub(super) unsafe fn function<F: Copy>(library: &Library, name: &str) -> Result<F, String> {
    // SAFETY: by the contract above. The copy stays valid as no library is unloaded.
    let symbol = unsafe { library.get::<F>(name.as_bytes()) };
    symbol
        .map(|symbol| *symbol)
        .map_err(|error| error.to_string())
}

/// # Safety
/// `pointer` is a C string.
pub(super) unsafe fn text(pointer: *const c_char) -> String {
    // SAFETY: by the contract above.
    unsafe { CStr::from_ptr(pointer) }
        .to_string_lossy()
        .into_owned()
}

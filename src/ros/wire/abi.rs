//! The C structs in which rosidl describes a message, for each ROS distribution.

use std::ffi::{c_char, c_void};
use std::mem::offset_of;

pub(super) type Init = unsafe extern "C" fn(message: *mut u8, initialization: u32);
pub(super) type Fini = unsafe extern "C" fn(message: *mut u8);
pub(super) type Resize = unsafe extern "C" fn(sequence: *mut u8, size: usize) -> bool;
pub(super) type Assign<Unit> =
    unsafe extern "C" fn(string: *mut u8, text: *const Unit, length: usize) -> bool;

/// `ROSIDL_RUNTIME_C_MSG_INIT_ALL`
pub(super) const INITIALIZE_ALL: u32 = 0;

/// The generations of the introspection structs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Generation {
    /// `Members<(), ()>`
    Original,
    /// `Members<bool, ()>`: members can be keys.
    Keys,
    /// `Members<bool, bool>`: members can also be buffers.
    Buffers,
}

impl Generation {
    pub(super) fn of(distribution: &str) -> Option<Self> {
        match distribution {
            "humble" => Some(Self::Original),
            "jazzy" | "kilted" => Some(Self::Keys),
            "lyrical" | "rolling" => Some(Self::Buffers),
            _ => None,
        }
    }

    /// What a library's description can be, whatever `ROS_DISTRO` says. Each generation has a
    /// flag where the one before it has a pointer. With one member, the last two read alike.
    ///
    /// # Safety
    /// `description` is the static `Members` of any generation.
    pub(super) unsafe fn of_description(description: *const c_void) -> &'static [Self] {
        // SAFETY: every generation has these words, and a static's padding is zero.
        unsafe {
            let is_flag = |word: *const c_void| word.cast::<usize>().read() <= 1;
            if !is_flag(description.byte_add(offset_of!(Members<(), ()>, members))) {
                return &[Self::Original];
            }
            let whole = &*description.cast::<Members<bool, ()>>();
            match whole.member_count {
                0 | 1 => &[Self::Keys, Self::Buffers],
                _ if is_flag(whole.members.add(1).cast()) => &[Self::Buffers],
                _ => &[Self::Keys],
            }
        }
    }
}

/// The start of `rosidl_message_type_support_t`, which is the same everywhere.
#[repr(C)]
pub(super) struct TypeSupport {
    pub typesupport_identifier: *const c_char,
    pub data: *const c_void,
}

/// `rosidl_typesupport_introspection_c__MessageMembers`. A flag that a distribution lacks is `()`.
#[repr(C)]
pub(super) struct Members<Key, Buffer> {
    pub message_namespace: *const c_char,
    pub message_name: *const c_char,
    pub member_count: u32,
    pub size_of: usize,
    pub has_any_key_member: Key,
    pub members: *const Member<Key, Buffer>,
    pub init_function: Option<Init>,
    pub fini_function: Option<Fini>,
}

/// `rosidl_typesupport_introspection_c__MessageMember`
#[repr(C)]
pub(super) struct Member<Key, Buffer> {
    pub name: *const c_char,
    pub type_id: u8,
    pub string_upper_bound: usize,
    pub members: *const TypeSupport,
    pub is_key: Key,
    pub is_array: bool,
    pub array_size: usize,
    pub is_upper_bound: bool,
    pub offset: u32,
    pub default_value: *const c_void,
    /// The size, get, get-const, fetch and assign functions.
    pub accessors: [*const c_void; 5],
    pub resize_function: Option<Resize>,
    pub is_rosidl_buffer: Buffer,
}

/// A whole string, and the start of every sequence.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Sequence {
    pub data: *mut u8,
    pub size: usize,
    pub capacity: usize,
}

impl Sequence {
    /// If `is_rosidl_buffer` is set, `data` is a C++ object and not the items, so it reads as empty.
    /// A subscription gets such a buffer only if it asks for one, which ours never do.
    ///
    /// # Safety
    /// `place` holds a sequence, and with `may_be_buffer` that flag follows it.
    pub(super) unsafe fn at(place: *const u8, may_be_buffer: bool) -> Self {
        // SAFETY: by the contract above.
        unsafe {
            let sequence = place.cast::<Self>().read();
            match may_be_buffer && place.add(size_of::<Self>()).read() != 0 {
                true => Self {
                    size: 0,
                    ..sequence
                },
                false => sequence,
            }
        }
    }
}

#[cfg(all(test, feature = "ros"))]
mod tests {
    use std::alloc::Layout;
    use std::collections::HashMap;
    use std::path::PathBuf;
    use std::process::Command;

    use super::*;

    fn cargo(arguments: &[&str]) -> String {
        let output = Command::new(env!("CARGO"))
            .args(arguments)
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn rclrs_sources() -> PathBuf {
        let version = cargo(&["-vV"]);
        let host = version.lines().find_map(|line| line.strip_prefix("host: "));
        let platform = format!("--filter-platform={}", host.unwrap());
        let metadata = cargo(&["metadata", "--format-version=1", &platform]);
        let metadata: serde_json::Value = serde_json::from_str(&metadata).unwrap();
        let mut packages = metadata["packages"].as_array().unwrap().iter();
        let rclrs = packages.find(|package| package["name"] == "rclrs").unwrap();
        PathBuf::from(rclrs["manifest_path"].as_str().unwrap()).with_file_name("src")
    }

    /// The offset of each field of a generated struct, and the struct's size.
    fn generated_layout(bindings: &str, name: &str) -> (HashMap<String, usize>, usize) {
        let (_, body) = bindings
            .split_once(&format!("pub struct {name} {{"))
            .unwrap();
        let (body, _) = body.split_once("\n}").unwrap();
        let mut whole = Layout::new::<()>();
        let mut offsets = HashMap::new();
        for field in body.split("\n    pub ").skip(1) {
            let (name, rust_type) = field.split_once(':').unwrap();
            let layout = match rust_type.split(',').next().unwrap().trim() {
                "bool" | "u8" => Layout::new::<u8>(),
                "u32" => Layout::new::<u32>(),
                _ => Layout::new::<usize>(),
            };
            let (extended, offset) = whole.extend(layout).unwrap();
            whole = extended;
            offsets.insert(name.trim_end_matches('_').to_owned(), offset);
        }
        (offsets, whole.pad_to_align().size())
    }

    macro_rules! assert_offsets {
        ($offsets:expr, $ours:ty, $($field:ident)+) => {$(
            assert_eq!(offset_of!($ours, $field), $offsets[stringify!($field)], stringify!($field));
        )+};
    }

    fn assert_matches_bindings<K, B>(bindings: &str) {
        let prefix = "rosidl_typesupport_introspection_c__";
        let (offsets, size) = generated_layout(bindings, &format!("{prefix}MessageMember_s"));
        assert_eq!(size_of::<Member<K, B>>(), size);
        assert_offsets!(offsets, Member<K, B>, name type_id string_upper_bound members is_array
            array_size is_upper_bound offset resize_function);
        let (offsets, size) = generated_layout(bindings, &format!("{prefix}MessageMembers_s"));
        assert_eq!(size_of::<Members<K, B>>(), size);
        assert_offsets!(offsets, Members<K, B>, message_namespace message_name member_count size_of
            members init_function fini_function);
        let (offsets, _) = generated_layout(bindings, "rosidl_message_type_support_t");
        assert_offsets!(offsets, TypeSupport, data);
        // Humble's bindings stop short of the string and sequence structs.
        if bindings.contains("pub struct rosidl_runtime_c__String {") {
            let (offsets, size) = generated_layout(bindings, "rosidl_runtime_c__String");
            assert_eq!(size_of::<Sequence>(), size);
            assert_offsets!(offsets, Sequence, data size);
            let (offsets, _) = generated_layout(bindings, "rosidl_runtime_c__uint8__Sequence");
            assert_offsets!(offsets, Sequence, data size);
        }
    }

    fn found<K, B>(member_count: u32) -> &'static [Generation] {
        let mut members = std::mem::MaybeUninit::<[Member<K, B>; 2]>::zeroed();
        let mut whole = std::mem::MaybeUninit::<Members<K, B>>::zeroed();
        let (first, whole) = (
            members.as_mut_ptr().cast::<Member<K, B>>(),
            whole.as_mut_ptr(),
        );
        // SAFETY: all zeros are valid for both, as in a static, and the writes are to their fields.
        unsafe {
            (0..2).for_each(|index| (*first.add(index)).name = c"field".as_ptr());
            ((*whole).members, (*whole).member_count) = (first, member_count);
            Generation::of_description(whole.cast())
        }
    }

    #[test]
    fn a_description_shows_its_own_generation() {
        use Generation::*;
        assert_eq!(found::<(), ()>(1), [Original]);
        assert_eq!(found::<(), ()>(2), [Original]);
        assert_eq!(found::<bool, ()>(2), [Keys]);
        assert_eq!(found::<bool, bool>(2), [Buffers]);
        assert_eq!(found::<bool, bool>(1), [Keys, Buffers]);
    }

    #[test]
    fn a_rosidl_buffer_is_not_taken_for_its_bytes() {
        for (flag, may_be_buffer, size) in [(0, true, 5), (1, true, 0), (1, false, 5)] {
            let words = [8usize, 5, 5, flag];
            // SAFETY: the words are a sequence and its flag.
            let sequence = unsafe { Sequence::at(words.as_ptr().cast(), may_be_buffer) };
            assert_eq!(sequence.size, size);
        }
    }

    #[test]
    fn every_distribution_has_the_layout_of_its_rclrs_bindings() {
        let sources = rclrs_sources();
        for distribution in ["humble", "jazzy", "kilted", "lyrical", "rolling"] {
            let file = sources.join(format!("rcl_bindings_generated_{distribution}.rs"));
            let bindings = std::fs::read_to_string(file).unwrap();
            match Generation::of(distribution).unwrap() {
                Generation::Original => assert_matches_bindings::<(), ()>(&bindings),
                Generation::Keys => assert_matches_bindings::<bool, ()>(&bindings),
                Generation::Buffers => assert_matches_bindings::<bool, bool>(&bindings),
            }
        }
    }
}

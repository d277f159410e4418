//! Takes log messages from rcutils, and hands them to its outputs later, from another thread.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::OnceLock;

use rclrs::{LogParams, LogSeverity};

#[repr(C)]
struct Location {
    function: *const c_char,
    file: *const c_char,
    line: usize,
}

type Handler = unsafe extern "C" fn(
    location: *const Location,
    severity: c_int,
    name: *const c_char,
    time: i64,
    format: *const c_char,
    arguments: *mut *mut c_void,
);

unsafe extern "C" {
    fn rcutils_logging_get_output_handler() -> Option<Handler>;
    fn rcutils_logging_set_output_handler(handler: Option<Handler>);
    fn rcutils_logging_logger_is_enabled_for(name: *const c_char, severity: c_int) -> bool;
    fn vasprintf(text: *mut *mut c_char, format: *const c_char, arguments: *mut c_void) -> c_int;
    fn free(memory: *mut c_void);
    safe fn _exit(status: c_int) -> !;
}

/// One call of a logger.
#[derive(Clone, Default)]
pub(crate) struct LogRecord {
    pub severity: c_int,
    pub logger: CString,
    /// System time, in nanoseconds.
    pub time: i64,
    pub text: Vec<u8>,
    /// The function, the file and the line.
    pub place: (CString, CString, usize),
}

static SINK: OnceLock<fn(LogRecord)> = OnceLock::new();

/// What rcl has set up: the console, `/rosout` and the log file.
#[derive(Clone, Copy)]
pub(crate) struct LogOutputs(Option<Handler>);

impl LogOutputs {
    /// Has every logger of the process call `sink` instead, which may not panic. Call it once the
    /// context is made. The first sink stays for good.
    pub(crate) fn divert(sink: fn(LogRecord)) -> Self {
        SINK.get_or_init(|| sink);
        // SAFETY: these read and write one function pointer, and `receive` has its signature.
        unsafe {
            let outputs = Self(rcutils_logging_get_output_handler());
            rcutils_logging_set_output_handler(Some(receive));
            outputs
        }
    }

    /// Undoes [`Self::divert`].
    pub(crate) fn restore(self) {
        // SAFETY: it is the handler that rcutils had.
        unsafe { rcutils_logging_set_output_handler(self.0) }
    }

    /// Blocks for as long as an output does. It is for one thread, which has to stop before the
    /// node is destroyed: rcl does not lock its table of `/rosout` publishers.
    pub(crate) fn write(self, record: &LogRecord) {
        let mut format = Vec::with_capacity(record.text.len() + 1);
        for &byte in record.text.iter().filter(|&&byte| byte != 0) {
            format.extend(std::iter::repeat_n(byte, 1 + usize::from(byte == b'%')));
        }
        format.push(0);
        let (function, file, line) = &record.place;
        let location = Location {
            function: function.as_ptr(),
            file: file.as_ptr(),
            line: *line,
        };
        let mut no_arguments = [std::ptr::null_mut(); 8];
        if let Some(handler) = self.0 {
            // SAFETY: the strings end in a zero and outlive the call. The format has no conversion,
            // so the `va_list`, which is larger than that of any platform, is copied at most.
            unsafe {
                handler(
                    &location,
                    record.severity,
                    record.logger.as_ptr(),
                    record.time,
                    format.as_ptr().cast(),
                    no_arguments.as_mut_ptr(),
                );
            }
        }
    }
}

/// Logs a line, with the file and line of the caller.
#[track_caller]
pub(crate) fn log_from(
    module: &str,
    logger: LogParams,
    severity: LogSeverity,
    text: std::fmt::Arguments,
) {
    let (caller, text) = (std::panic::Location::caller(), text.to_string());
    let [text, module, file] = [&text, module, caller.file()]
        .map(|it| CString::new(it.replace('\0', "\\0")).unwrap_or_default());
    let name = logger.get_logger_name();
    // SAFETY: it only needs strings that end in a zero, and is what rclrs's macros call.
    unsafe { rclrs::impl_log(severity, name, &text, &module, &file, caller.line()) }
}

/// Whether the logger of this name passes on lines of debug level.
pub(crate) fn logs_debug(logger: &str) -> bool {
    const DEBUG: c_int = 10;
    // SAFETY: the name ends in a zero, and outlives the call.
    CString::new(logger)
        .is_ok_and(|name| unsafe { rcutils_logging_logger_is_enabled_for(name.as_ptr(), DEBUG) })
}

/// Ends the process without the clean-up of libc, which would wait for a blocked stream.
pub(crate) fn exit_at_once(status: u8) -> ! {
    _exit(status.into())
}

unsafe extern "C" fn receive(
    location: *const Location,
    severity: c_int,
    name: *const c_char,
    time: i64,
    format: *const c_char,
    arguments: *mut *mut c_void,
) {
    // SAFETY: rcutils passes strings that end in a zero, a location or null, and the address of
    // the format's `va_list`. Where that is a struct it is passed by address; elsewhere it is one
    // pointer.
    let record = unsafe {
        let copy = |text: *const c_char| match text.is_null() {
            true => CString::default(),
            false => CStr::from_ptr(text).into(),
        };
        let is_struct = cfg!(any(
            target_arch = "x86_64",
            all(target_arch = "aarch64", not(target_vendor = "apple"))
        ));
        let arguments = if is_struct {
            arguments.cast()
        } else {
            *arguments
        };
        let mut formatted = std::ptr::null_mut();
        if vasprintf(&mut formatted, format, arguments) < 0 {
            return;
        }
        let text = copy(formatted).into_bytes();
        free(formatted.cast());
        let place = location.as_ref();
        LogRecord {
            severity,
            logger: copy(name),
            time,
            text,
            place: place.map_or_else(Default::default, |it| {
                (copy(it.function), copy(it.file), it.line)
            }),
        }
    };
    if let Some(sink) = SINK.get() {
        sink(record);
    }
}

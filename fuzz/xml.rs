//! Any text as a tree file.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    // An include would open whatever file the fuzzer spells.
    if !text.contains("<include") {
        bt_executor_fuzz::exercise(text);
    }
});

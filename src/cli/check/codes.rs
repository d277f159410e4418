//! The codes that `--allow` takes.

use crate::source::did_you_mean;

/// Errors are here too, since they become warnings in a tree that is never called.
const CODES: &[&str] = &[
    "ambiguous-format",
    "assignment-in-condition",
    "assumed-node",
    "bad-leaf",
    "bad-literal",
    "bad-model",
    "bad-resource",
    "bad-scenario",
    "bad-script",
    "bad-tree-id",
    "bad-version",
    "bad-yaml",
    "busy-loop",
    "duplicate-tree",
    "file-too-large",
    "format-3-name",
    "ignored-attribute",
    "ignored-element",
    "include-cycle",
    "key-type-conflict",
    "malformed-xml",
    "missing-id",
    "missing-path",
    "missing-port",
    "model-only-node",
    "no-main-tree",
    "no-tree",
    "not-a-tree-file",
    "not-checked",
    "not-utf8",
    "output-without-key",
    "recursive-subtree",
    "restarting-action",
    "too-deep",
    "too-many-attributes",
    "too-many-nodes",
    "too-many-problems",
    "truncated-number",
    "two-async-children",
    "unknown-field",
    "unknown-format",
    "unknown-name",
    "unknown-node",
    "unknown-package",
    "unknown-port",
    "unknown-tree",
    "unknown-type",
    "unreachable-node",
    "unread-key",
    "unreadable-file",
    "unused-change",
    "unused-tree",
    "unwritable-output",
    "unwritten-key",
    "wrong-argument",
    "wrong-child-count",
    "xor-as-power",
];

pub(super) fn parse(code: &str) -> Result<String, String> {
    match CODES.contains(&code) {
        true => Ok(code.into()),
        false => Err(format!(
            "there is no such code; {}",
            did_you_mean(code, CODES)
        )),
    }
}

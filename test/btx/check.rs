//! `btx check` as a command: its output, its options and its exit status.

use crate::folder::Folder;

#[test]
fn a_sound_tree_passes() {
    let run = Folder::with_tree("<AlwaysSuccess/>").btx(&["check", "tree.xml"]);
    assert_eq!(run.stdout, "1 file checked: 0 errors, 0 warnings\n");
    assert_eq!(run.code, 0);
}

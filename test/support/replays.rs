//! Runs under random faults, and the replay of their recordings. `scripts/soak` runs the long form.

use std::{env, fs, ops::Range, path::Path, process::Command};

use super::binary;

/// Those of the runs to make: `BT_SOAK_REPLAYS` of them, from `BT_SOAK_SEED` on.
pub fn seeds() -> Range<u64> {
    let number = |name, usual| env::var(name).map_or(usual, |it| it.parse().expect("a number"));
    let first = number("BT_SOAK_SEED", 0);
    first..first + number("BT_SOAK_REPLAYS", 3)
}

/// Random numbers that follow from a seed.
pub struct Dice(pub u64);

impl Dice {
    /// SplitMix64.
    pub fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) % limit
    }
}

/// Replays each recording in `folder` with no ROS and no option, and then with `tree`, which is the
/// file that was run. It prints a line for each, and gives their number.
#[track_caller]
pub fn assert_all_replay(folder: &Path, tree: &Path) -> u64 {
    let files = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    let mut files = Vec::from_iter(files.filter(|it| it.extension() == Some("btlog".as_ref())));
    files.sort();
    for file in &files {
        let replay = |options: &[&Path]| {
            let mut btx = Command::new(binary("btx"));
            let btx = btx.env_clear().arg("replay").arg(file).args(options);
            let output = btx.output().unwrap();
            let [stdout, stderr] =
                [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
            assert!(
                output.status.success(),
                "{file:?} {options:?}: {stdout}{stderr}"
            );
            stdout
        };
        let same = replay(&[]);
        assert_eq!(replay(&["--with".as_ref(), tree]), same);
        print!("{same}");
    }
    if let Some(kept) = env::var_os("BT_SOAK_KEEP") {
        for file in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), Path::new(&kept).join(file.file_name())).unwrap();
        }
    }
    files.len() as u64
}

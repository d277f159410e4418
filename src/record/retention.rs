//! A folder of recordings that stays within its limit by losing the oldest.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime, UNIX_EPOCH},
};

use super::files::{COMPANION_SUFFIX, companion_of};

const MOST_RECORDINGS: usize = 1000;
/// Other programs and people change the folder too, but listing it for every short run is slow.
const LISTING_LIFE: Duration = Duration::from_secs(5);
const EXTENSION: &str = ".btlog";

pub(super) struct Retention {
    folder: PathBuf,
    /// The size of each recording. Names start with a time, so the oldest is first.
    sizes: BTreeMap<String, u64>,
    listed: Option<Instant>,
}

impl Retention {
    pub fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            sizes: BTreeMap::new(),
            listed: None,
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// A name such as `2027-01-31T09-30-00.250000Z_Patrol.btlog`, with `_part2` for a second part.
    pub fn name(time: SystemTime, tree_id: &str, part: u32) -> String {
        let time = humantime::format_rfc3339_micros(time.max(UNIX_EPOCH)).to_string();
        let plain = |c: char| if c.is_alphanumeric() { c } else { '_' };
        let mut name = time.replace(':', "-") + "_";
        name.extend(tree_id.chars().take(40).map(plain));
        if part > 1 {
            name += &format!("_part{part}");
        }
        name + EXTENSION
    }

    /// Deletes recordings until one more can be added and the rest take at most `bytes`.
    pub fn shrink_to(&mut self, bytes: u64) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        if self
            .listed
            .is_none_or(|listed| listed.elapsed() > LISTING_LIFE)
        {
            self.list()?;
        }
        let mut total: u64 = self.sizes.values().sum();
        while (total > bytes || self.sizes.len() >= MOST_RECORDINGS)
            && let Some(oldest) = self.sizes.first_entry()
        {
            let path = self.folder.join(oldest.key());
            for file in [companion_of(&path), path] {
                match fs::remove_file(file) {
                    Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                    _ => {}
                }
            }
            total -= oldest.remove();
        }
        Ok(())
    }

    /// Counts a recording that has been closed.
    pub fn add(&mut self, name: String, size: u64) {
        self.sizes.insert(name, size);
    }

    fn list(&mut self) -> io::Result<()> {
        self.sizes.clear();
        for entry in fs::read_dir(&self.folder)?.flatten() {
            let file_name = entry.file_name();
            let name = file_name.to_str().unwrap_or_default();
            let name = name.strip_suffix(COMPANION_SUFFIX).unwrap_or(name);
            if is_recording(name)
                && let Some(file) = entry.metadata().ok().filter(fs::Metadata::is_file)
            {
                *self.sizes.entry(name.into()).or_default() += file.len();
            }
        }
        self.listed = Some(Instant::now());
        Ok(())
    }
}

/// Whether [`Retention::name`] made this name. No other file is ever counted or deleted.
fn is_recording(name: &str) -> bool {
    let stamp = name
        .split_once('_')
        .and_then(|(stamp, _)| stamp.split_once('T'));
    let is_time = |(day, time): (&str, &str)| {
        let time = humantime::parse_rfc3339(&format!("{day}T{}", time.replace('-', ":")));
        time.is_ok_and(|time| {
            name.starts_with(Retention::name(time, "", 1).trim_end_matches(EXTENSION))
        })
    };
    name.ends_with(EXTENSION) && stamp.is_some_and(is_time)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name_at(second: u64) -> String {
        Retention::name(UNIX_EPOCH + Duration::from_secs(second), "Main", 1)
    }

    #[test]
    fn a_tree_id_cannot_lead_out_of_the_folder() {
        assert_eq!(
            Retention::name(UNIX_EPOCH, "../é \u{1b}", 2),
            "1970-01-01T00-00-00.000000Z____é___part2.btlog"
        );
    }

    #[test]
    fn only_its_own_oldest_files_are_deleted() {
        let folder = tempfile::tempdir().unwrap();
        let doomed = [name_at(1), name_at(1) + COMPANION_SUFFIX];
        let kept = [
            name_at(2),
            format!("keep_{}", name_at(0)),
            name_at(0) + ".bak",
            "1970-01-01T00-00-00Z_theirs.btlog".into(),
            "0.btlog".into(),
        ];
        for name in doomed.iter().chain(&kept) {
            fs::write(folder.path().join(name), [0; 100]).unwrap();
        }
        Retention::new(folder.path().into()).shrink_to(250).unwrap();
        assert!(doomed.iter().all(|name| !folder.path().join(name).exists()));
        assert!(kept.iter().all(|name| folder.path().join(name).exists()));
    }

    #[test]
    fn many_small_recordings_are_bounded_too() {
        let folder = tempfile::tempdir().unwrap();
        for second in 0..1005 {
            fs::write(folder.path().join(name_at(second)), "").unwrap();
        }
        Retention::new(folder.path().into())
            .shrink_to(u64::MAX)
            .unwrap();
        assert_eq!(fs::read_dir(&folder).unwrap().count(), MOST_RECORDINGS - 1);
    }
}

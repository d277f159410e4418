//! The files of a kept run. Each is written under another name, synced, and then renamed, and the
//! folder is synced before anything relies on that. So a power cut leaves the old run or the new.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File, TryLockError},
    io::{self, ErrorKind, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use super::{
    Hold, KeptRun,
    format::{self, DIGEST_LENGTH, Encoder, Unreadable},
};
use crate::value::Value;

pub(super) const STATE: &str = "run.state";
/// What [`STATE`] is renamed to if it cannot be replaced. Renaming needs no room.
const OUTDATED: &str = "run.outdated";
pub(super) const UNFINISHED: &str = "run.new";
const VALUE: &str = ".value";

/// A process that was just killed may hold the lock a moment longer.
const LOCK_PATIENCE: Duration = Duration::from_millis(300);

/// One change to the folder. A power cut can come between any two.
#[derive(Clone, Debug)]
pub(super) enum Change {
    /// Gives a name to these bytes, once they are on the disk.
    Replace(String, Vec<u8>),
    Rename(&'static str, &'static str),
    Remove(String),
    /// Until this, any of the others may be lost.
    Sync,
}

/// A folder that this process alone uses, until it is dropped.
pub(crate) struct Folder {
    path: PathBuf,
    /// Holds the lock.
    handle: File,
    encoder: Encoder,
    /// What [`STATE`] is known to hold.
    state: Option<Vec<u8>>,
    /// The digests of the values that it may need. Their files are whole.
    values: BTreeSet<String>,
    /// Whether there may be files that it does not need.
    has_litter: bool,
    #[cfg(test)]
    pub(super) changes: Vec<Change>,
}

impl Folder {
    /// Makes the folder if it is not there.
    pub fn open(path: &Path) -> Result<Self, String> {
        let unusable = |why| format!("cannot use the state_dir {}: {why}", path.display());
        let handle = create(path)
            .and_then(|()| File::open(path))
            .map_err(unusable)?;
        let began = Instant::now();
        while let Err(error) = handle.try_lock() {
            match error {
                TryLockError::Error(why) => return Err(unusable(why)),
                TryLockError::WouldBlock if began.elapsed() > LOCK_PATIENCE => {
                    return Err(format!(
                        "another executor is using the state_dir {}; give each its own folder",
                        path.display()
                    ));
                }
                TryLockError::WouldBlock => std::thread::sleep(Duration::from_millis(10)),
            }
        }
        Ok(Self {
            path: path.into(),
            handle,
            encoder: Encoder::default(),
            state: None,
            values: BTreeSet::new(),
            has_litter: true,
            #[cfg(test)]
            changes: Vec::new(),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The run that it holds. It changes no file. The error ends a sentence about that run.
    pub fn load(&mut self) -> Result<Option<KeptRun>, String> {
        self.read_run().map_err(|why| why.to_string())
    }

    fn read_run(&mut self) -> Result<Option<KeptRun>, Unreadable> {
        let (bytes, hold) = match self.read(STATE)? {
            Some(bytes) => (bytes, None),
            None => match self.read(OUTDATED)? {
                Some(bytes) => (bytes, Some(Hold::Outdated)),
                None => return Ok(None),
            },
        };
        let mut values = BTreeMap::<String, Value>::new();
        let mut run = format::decode(&bytes, &mut |digest| {
            if let Some(known) = values.get(digest) {
                return Ok(known.clone());
            }
            let name = format!("{digest}{VALUE}");
            let bytes = self.read(digest_in(&name).map(|_| &name).ok_or(Unreadable::Damaged)?)?;
            let value = bytes.and_then(|bytes| format::decode_large(digest, &bytes));
            let value = value.ok_or(Unreadable::Value(name))?;
            values.insert(digest.into(), value.clone());
            Ok(value)
        })?;
        self.values = values.into_keys().collect();
        run.about.hold = hold.or(run.about.hold);
        Ok(Some(run))
    }

    fn read(&self, name: &str) -> io::Result<Option<Vec<u8>>> {
        unless_missing(fs::read(self.path.join(name)))
    }

    /// Replaces the run that it holds. If that fails, the old one is marked as outdated.
    pub fn save(&mut self, run: KeptRun) -> io::Result<()> {
        let outcome = self.replace(run);
        if outcome.is_err() {
            (self.state, self.has_litter) = (None, true);
            // There is nothing more to try, and the first error says enough.
            let _ = (self.make(Change::Rename(STATE, OUTDATED))).and(self.make(Change::Sync));
        }
        self.sweep(outcome.is_ok());
        outcome
    }

    fn replace(&mut self, run: KeptRun) -> io::Result<()> {
        let encoded = self.encoder.encode(run, &self.values)?;
        if self.state.as_ref() == Some(&encoded.bytes) {
            return Ok(());
        }
        let has_new_values = !encoded.new_values.is_empty();
        for (digest, bytes) in encoded.new_values {
            self.make(Change::Replace(digest + VALUE, bytes))?;
        }
        if has_new_values {
            self.make(Change::Sync)?;
        }
        self.make(Change::Replace(STATE.into(), encoded.bytes.clone()))?;
        self.values.extend(encoded.needs.iter().cloned());
        self.make(Change::Sync)?;
        self.has_litter |= self.values != encoded.needs;
        (self.state, self.values) = (Some(encoded.bytes), encoded.needs);
        Ok(())
    }

    /// Leaves it without a run.
    pub fn clear(&mut self) -> io::Result<()> {
        if self.state.is_none() && self.values.is_empty() && !self.has_litter {
            return Ok(());
        }
        (self.state, self.has_litter) = (None, true);
        // One after the other, or an older run could come to light.
        for name in [OUTDATED, STATE] {
            if self.path.join(name).exists() {
                self.make(Change::Remove(name.into()))?;
                self.make(Change::Sync)?;
            }
        }
        self.values.clear();
        self.sweep(true);
        Ok(())
    }

    /// Removes our own files that are not needed. One that stays only takes room.
    fn sweep(&mut self, is_up_to_date: bool) {
        if !self.has_litter {
            return;
        }
        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        for name in entries.filter_map(|entry| entry.file_name().into_string().ok()) {
            let is_unneeded = digest_in(&name).is_some_and(|it| !self.values.contains(it));
            if is_unneeded || name == UNFINISHED {
                let _ = self.make(Change::Remove(name));
            } else if name == OUTDATED && is_up_to_date {
                let _ = self.make(Change::Remove(name)).and(self.make(Change::Sync));
            }
        }
        self.has_litter = !is_up_to_date;
    }

    pub(super) fn make(&mut self, change: Change) -> io::Result<()> {
        let path = |name: &str| self.path.join(name);
        match &change {
            Change::Replace(name, bytes) => {
                let mut options = File::options();
                // A blackboard may hold anything.
                options.write(true).create(true).truncate(true).mode(0o600);
                let mut file = options.open(path(UNFINISHED))?;
                file.write_all(bytes)?;
                file.sync_all()?;
                fs::rename(path(UNFINISHED), path(name))?;
            }
            Change::Rename(old, new) => fs::rename(path(old), path(new))?,
            Change::Remove(name) => _ = unless_missing(fs::remove_file(path(name)))?,
            Change::Sync => self.handle.sync_all()?,
        }
        #[cfg(test)]
        self.changes.push(change);
        Ok(())
    }
}

/// Makes a folder that outlasts a power cut, and those above it.
fn create(path: &Path) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let Some(parent) = path.parent().filter(|_| !path.is_dir()) else {
        return Ok(());
    };
    if path.exists() {
        return Err(ErrorKind::NotADirectory.into());
    }
    create(parent)?;
    fs::create_dir_all(&path)?;
    File::open(parent)?.sync_all()
}

/// The digest, if this is the name of a value's file.
fn digest_in(name: &str) -> Option<&str> {
    let is_digest =
        |it: &&str| it.len() == DIGEST_LENGTH && it.bytes().all(|byte| byte.is_ascii_hexdigit());
    name.strip_suffix(VALUE).filter(is_digest)
}

fn unless_missing<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

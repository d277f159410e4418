//! The goals that may be running, in memory that outlives the executor.
//!
//! The first slot has the cancel timeout. Each other is a goal's id and its action's name, or zeros.
//! A slot lies within one page and is written by one system call, so a kill cannot tear it.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use foldhash::HashMap;
use rustix::fs::{MemfdFlags, memfd_create};

use crate::ros::{GoalId, Timeouts};

/// ROS allows no name of an action that would not fit.
const SLOT: usize = 256;

pub(super) struct GoalTable {
    file: File,
    slots: HashMap<GoalId, usize>,
    free: Vec<usize>,
}

/// What a table held when its executor ended.
pub(super) struct Legacy {
    pub cancel_timeout: Duration,
    /// Each with the name of its action.
    pub goals: Vec<(GoalId, String)>,
}

impl GoalTable {
    pub fn create() -> io::Result<Self> {
        // Without `CLOEXEC`, since the guardian inherits it.
        let table = Self {
            file: memfd_create("bt-goals", MemfdFlags::empty())?.into(),
            slots: HashMap::default(),
            free: Vec::new(),
        };
        table.set_cancel_timeout(Timeouts::default().cancel)?;
        Ok(table)
    }

    /// Where a child process finds it.
    pub fn path(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.file.as_raw_fd()).into()
    }

    pub fn set_cancel_timeout(&self, timeout: Duration) -> io::Result<()> {
        self.write(0, &[&timeout.as_secs_f64().to_le_bytes()])
    }

    pub fn insert(&mut self, id: GoalId, action: &str) -> io::Result<()> {
        let slot = self.free.pop().unwrap_or(self.slots.len() + 1);
        self.slots.insert(id, slot);
        self.write(slot, &[&id, action.as_bytes()])
    }

    pub fn remove(&mut self, id: GoalId) -> io::Result<()> {
        let slot = self.slots.remove(&id);
        self.free.extend(slot);
        slot.map_or(Ok(()), |slot| self.write(slot, &[]))
    }

    pub fn clear(&mut self) -> io::Result<()> {
        self.slots.clear();
        self.free.clear();
        self.file.set_len(SLOT as u64)
    }

    fn write(&self, slot: usize, parts: &[&[u8]]) -> io::Result<()> {
        let mut bytes = [0; SLOT];
        let content = parts.iter().copied().flatten();
        (bytes.iter_mut().zip(content)).for_each(|(byte, content)| *byte = *content);
        self.file.write_all_at(&bytes, (slot * SLOT) as u64)
    }
}

impl Legacy {
    pub fn read(path: &Path) -> io::Result<Self> {
        let bytes = std::fs::read(path)?;
        let seconds = bytes.first_chunk().copied().map_or(0.0, f64::from_le_bytes);
        let goals = bytes.chunks(SLOT).skip(1).filter_map(|slot| {
            let (id, name) = slot.split_first_chunk()?;
            let name = str::from_utf8(name).ok()?.trim_end_matches('\0');
            (!name.is_empty()).then(|| (*id, name.into()))
        });
        Ok(Self {
            cancel_timeout: Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX),
            goals: goals.collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_holds_exactly_the_open_goals_and_reuses_their_slots() {
        let mut table = GoalTable::create().unwrap();
        table.insert([1; 16], "/stays").unwrap();
        for id in 2..200 {
            table.insert([id; 16], "/a/long/name").unwrap();
            table.remove([id; 16]).unwrap();
        }
        table.insert([200; 16], "/b").unwrap();
        table
            .set_cancel_timeout(Duration::from_millis(1500))
            .unwrap();
        let legacy = Legacy::read(&table.path()).unwrap();
        assert_eq!(
            legacy.goals,
            [([1; 16], "/stays".into()), ([200; 16], "/b".into())]
        );
        assert_eq!(legacy.cancel_timeout, Duration::from_millis(1500));
        assert_eq!(table.file.metadata().unwrap().len(), 3 * SLOT as u64);
    }
}

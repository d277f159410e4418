//! Takes up the run that `state_dir` holds, or refuses to start.

use std::{fmt::Display, path::Path};

use super::{
    Executor, Origin, Runs,
    parameters::{OnRestart, Parameters},
};
use crate::{
    engine::{Restart, SnapshotError, Tree},
    ros::log::{log_info, log_warn},
    server::{
        Refusal,
        driver::{discard, unix_time},
        hosts,
    },
    store::{About, Folder, KeptRun, Starter},
};

/// Has runs kept in `state_dir`, if that is set, and gives the one that is there.
pub(super) fn open(parameters: &Parameters, runs: &mut Runs) -> Result<Option<KeptRun>, Refusal> {
    let path = &parameters.state_dir.value;
    if path.is_empty() {
        if parameters.on_restart.value == OnRestart::Resume {
            log_warn!(runs.logger(), "on_restart has no effect without state_dir");
        }
        return Ok(None);
    }
    let mut folder = Folder::open(Path::new(path))?;
    let mut found = folder.load();
    if parameters.on_restart.value == OnRestart::Discard && found != Ok(None) {
        (folder.clear()).map_err(|why| format!("cannot discard the run in {path}: {why}"))?;
        log_info!(runs.logger(), "discarded the run that was kept in {path}");
        found = Ok(None);
    }
    let kept = found.map_err(|why| refusal(parameters, why))?;
    runs.keep_runs_in(folder)?;
    Ok(kept)
}

fn refusal(parameters: &Parameters, why: impl Display) -> Refusal {
    let path = &parameters.state_dir.value;
    format!(
        "the run that is kept in {path} {why}. It was left as it is; \
         on_restart:=discard deletes it and starts afresh"
    )
    .into()
}

impl Executor {
    /// `loaded` is the tree that the parameters name, which need not be that of the run.
    pub(super) fn take_up(
        &mut self,
        runs: &mut Runs,
        KeptRun { about, snapshot }: KeptRun,
        mut loaded: Option<Tree>,
    ) -> Result<(), Refusal> {
        let id = &about.tree_id;
        let refuse = |why: &str| refusal(&self.parameters, format!("is of the tree {id:?}, {why}"));
        if about.leaf_files != self.library.leaf_digest {
            return Err(refuse("whose leaf files have changed since"));
        }
        if self.library.tree_ids().all(|known| known != id) {
            return Err(refuse("which is not among the files"));
        }
        let mut tree = match loaded.take_if(|tree| tree.outline().tree_id() == id) {
            Some(tree) => tree,
            None => self.library.build(id)?,
        };
        discard(loaded);
        let restart = Restart {
            ticked: about.ticked,
            is_paused: about.hold.is_some() || self.parameters.on_restart.value == OnRestart::Pause,
            patience: runs.ros().timeouts().server_wait,
        };
        let omissions = tree
            .restore_after(restart, &snapshot)
            .map_err(|why| match why {
                SnapshotError::OtherTree => refuse("which has changed since"),
                _ => refuse("whose nodes now keep other state"),
            })?;
        self.blackboard.declare_keys_of(&tree, runs);
        hosts::prepare(&mut tree).map_err(crate::source::Diagnostics::from)?;
        self.current = Some(match about.starter {
            Starter::Autostart => Origin::Autostart,
            Starter::Service => Origin::Service(None),
            Starter::Client => Origin::LostClient,
        });
        runs.take_up(tree, about, &omissions);
        Ok(())
    }

    /// What is kept with a run that is about to begin.
    pub(super) fn about(&self, tree: &Tree, origin: &Origin) -> About {
        About {
            tree_id: tree.outline().tree_id().into(),
            leaf_files: self.library.leaf_digest.clone(),
            starter: match origin {
                Origin::Autostart => Starter::Autostart,
                Origin::Service(_) => Starter::Service,
                Origin::Client(_) | Origin::LostClient => Starter::Client,
            },
            hold: None,
            ticked: unix_time(),
        }
    }
}

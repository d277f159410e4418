//! The scripts that any node may carry: `_skipIf`, `_onSuccess` and their kin.

use super::{Cx, State, Status, Stop};
use crate::script::Script;

#[derive(Clone, Copy)]
pub(super) enum Condition {
    FailureIf,
    SuccessIf,
    SkipIf,
    While,
    OnSuccess,
    OnFailure,
    OnHalted,
    Post,
}

/// One script, or none, for each of [`Conditions::NAMES`].
#[derive(Default)]
pub(crate) struct Conditions(pub [Option<Script>; 8]);

impl Conditions {
    pub const NAMES: [&str; 8] = [
        "_failureIf",
        "_successIf",
        "_skipIf",
        "_while",
        "_onSuccess",
        "_onFailure",
        "_onHalted",
        "_post",
    ];

    /// Whether the attribute is a script that runs after its node has answered.
    pub(super) fn runs_afterwards(attribute: &str) -> bool {
        Self::NAMES[Condition::OnSuccess as usize..].contains(&attribute)
    }

    /// The result that replaces the node's own, if any does.
    pub(super) fn decide(&self, state: State, cx: &mut Cx) -> Result<Option<Status>, Stop> {
        const TESTS: [(Condition, bool, Status); 4] = [
            (Condition::FailureIf, true, Status::Failure),
            (Condition::SuccessIf, true, Status::Success),
            (Condition::SkipIf, true, Status::Skipped),
            (Condition::While, false, Status::Skipped),
        ];
        let tests = match state {
            State::Idle => &TESTS[..],
            State::Running => &TESTS[3..],
            State::Success | State::Failure => &[],
        };
        for &(condition, trigger, status) in tests {
            if let Some(script) = &self.0[condition as usize]
                && script.test(cx).map_err(|why| fault(condition, &why))? == trigger
            {
                return Ok(Some(status));
            }
        }
        Ok(None)
    }

    pub(super) fn run(&self, condition: Condition, cx: &mut Cx) -> Result<(), Stop> {
        let script = self.0[condition as usize].as_ref();
        script.map_or(Ok(()), |script| {
            script.run(cx).map_err(|why| fault(condition, &why))
        })
    }
}

fn fault(condition: Condition, why: &str) -> Stop {
    Stop::fault(format!(
        "in `{}`: {why}",
        Conditions::NAMES[condition as usize]
    ))
}

//! What each node can return, as far as the file alone tells. In doubt, anything is possible.

use super::{built_in, literal_number};
use crate::engine::{Kind, NodeId, NodeView, Outline};

/// What can come of ticking one node.
#[derive(Clone, Copy, Default)]
pub(super) struct Flow {
    pub success: Ending,
    pub failure: Ending,
    pub can_skip: bool,
    /// Whether it can return RUNNING without asking for the next tick at once.
    pub can_wait: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Ending {
    pub is_possible: bool,
    /// A node that takes time, and that is started on every way to this ending.
    pub after: Option<NodeId>,
}

impl Ending {
    const NEVER: Self = Self {
        is_possible: false,
        after: None,
    };
    const POSSIBLE: Self = Self {
        is_possible: true,
        after: None,
    };

    fn or(self, other: Self) -> Self {
        match (self.is_possible, other.is_possible) {
            (true, false) => self,
            (false, _) => other,
            (true, true) => Self {
                is_possible: true,
                after: self.after.filter(|_| self.after == other.after),
            },
        }
    }

    fn then(self, next: Self) -> Self {
        Self {
            is_possible: self.is_possible && next.is_possible,
            after: self.after.or(next.after),
        }
    }
}

impl Flow {
    const ANYTHING: Self = Self {
        success: Ending::POSSIBLE,
        failure: Ending::POSSIBLE,
        can_skip: true,
        can_wait: true,
    };

    fn instant(can_succeed: bool, can_fail: bool) -> Self {
        let ending = |is_possible| Ending {
            is_possible,
            after: None,
        };
        Self {
            success: ending(can_succeed),
            failure: ending(can_fail),
            ..Self::default()
        }
    }

    fn started_by(mut self, node: NodeView) -> Self {
        (self.success.after, self.failure.after) = (Some(node.id), Some(node.id));
        self.can_wait = true;
        self
    }

    fn inverted(self) -> Self {
        Self {
            success: self.failure,
            failure: self.success,
            ..self
        }
    }

    /// As a Sequence sees it if `goes_on_after_success`, and else as a Fallback does:
    /// `success` is then the ending that leads on to the next child.
    pub fn seen_by(self, goes_on_after_success: bool) -> Self {
        match goes_on_after_success {
            true => self,
            false => self.inverted(),
        }
    }

    fn never_failing(self) -> Self {
        Self {
            success: self.success.or(self.failure),
            failure: Ending::NEVER,
            ..self
        }
    }
}

/// The flow of every node of a tree.
pub(super) struct Flows(Vec<Flow>);

impl Flows {
    pub fn of(outline: &Outline) -> Self {
        let mut flows = Self(vec![Flow::default(); outline.nodes.len()]);
        for node in outline.iter().rev() {
            flows.0[node.id.index()] = with_conditions(node, flows.of_body(node));
        }
        flows
    }

    pub fn get(&self, node: NodeView) -> Flow {
        self.0[node.id.index()]
    }

    fn of_body(&self, node: NodeView) -> Flow {
        let Some(id) = built_in(node) else {
            return of_added(node);
        };
        let Some(child) = node.children().next().map(|child| self.get(child)) else {
            return of_leaf(node, id);
        };
        if let Some(on_success) = goes_on_after_success(id) {
            return self.in_order(node, on_success);
        }
        let undecided = Flow {
            can_wait: node.children().any(|child| self.get(child).can_wait),
            ..Flow::ANYTHING
        };
        match id {
            "SubTree" => child,
            "Inverter" => child.inverted(),
            "ForceSuccess" => child.never_failing(),
            "ForceFailure" => child.never_failing().inverted(),
            "Delay" => child.started_by(node),
            "Timeout" => Flow {
                failure: child.failure.or(Ending::POSSIBLE),
                ..child
            },
            "KeepRunningUntilFailure" => Flow {
                failure: child.failure,
                can_wait: true,
                ..Flow::default()
            },
            "WaitUntil" => Flow {
                failure: Ending::NEVER,
                can_wait: true,
                ..child
            },
            "RetryWithBackoff" => Flow::ANYTHING,
            "WaitValueUpdate" | "Precondition" | "LoopInt" | "LoopDouble" | "LoopBool"
            | "LoopString" => Flow {
                can_wait: undecided.can_wait
                    || id != "Precondition"
                    || node
                        .element()
                        .get("else")
                        .is_some_and(|status| !["SUCCESS", "FAILURE", "SKIPPED"].contains(&status)),
                ..undecided
            },
            _ => match Repetition::of(node) {
                Some(repetition) => repetition.around(child),
                None => undecided,
            },
        }
    }

    fn in_order(&self, node: NodeView, on_success: bool) -> Flow {
        let mut whole = Flow {
            can_skip: true,
            ..Flow::instant(true, false)
        };
        for child in node.children() {
            let child = self.get(child).seen_by(on_success);
            whole.can_wait |= child.can_wait;
            whole.can_skip &= child.can_skip;
            whole.failure = whole.failure.or(whole.success.then(child.failure));
            whole.success = whole.success.then(match child.can_skip {
                true => Ending::POSSIBLE,
                false => child.success,
            });
        }
        whole.seen_by(on_success)
    }
}

/// True for the Sequences, false for the Fallbacks.
pub(super) fn goes_on_after_success(id: &str) -> Option<bool> {
    match id {
        "Sequence" | "AsyncSequence" | "ReactiveSequence" | "SequenceWithMemory"
        | "SequenceStar" => Some(true),
        "Fallback" | "AsyncFallback" | "ReactiveFallback" => Some(false),
        _ => None,
    }
}

/// A Repeat or a RetryUntilSuccessful.
pub(super) struct Repetition {
    pub goes_on_after_success: bool,
    pub port: &'static str,
    /// None if it comes from a key.
    pub limit: Option<i64>,
}

impl Repetition {
    pub fn of(node: NodeView) -> Option<Self> {
        let (goes_on_after_success, port) = match built_in(node)? {
            "Repeat" => (true, "num_cycles"),
            "RetryUntilSuccessful" | "RetryUntilSuccesful" => (false, "num_attempts"),
            _ => return None,
        };
        Some(Self {
            goes_on_after_success,
            port,
            limit: literal_number(node, port),
        })
    }

    fn around(&self, child: Flow) -> Flow {
        let mut flow = child.seen_by(self.goes_on_after_success);
        match self.limit {
            Some(-1) => flow.success = Ending::NEVER,
            Some(1..) => {}
            _ => flow.success = Ending::POSSIBLE,
        }
        flow.seen_by(self.goes_on_after_success)
    }
}

/// The truth of a script that is no more than a constant.
pub(super) fn constant_truth(node: NodeView, attribute: &str) -> Option<bool> {
    match node.element().get(attribute)?.trim() {
        "true" | "1" => Some(true),
        "false" | "0" => Some(false),
        _ => None,
    }
}

fn of_leaf(node: NodeView, id: &str) -> Flow {
    let succeeds = Flow::instant(true, false);
    match id {
        "AlwaysSuccess" | "Log" | "Script" | "UnsetBlackboard" => succeeds,
        "AlwaysFailure" => succeeds.inverted(),
        "Sleep" if literal_number(node, "msec") == Some(0) => succeeds,
        "Sleep" => succeeds.started_by(node),
        "RosWaitMessage" => of_added(node),
        "SetBlackboard" | "TransformPose" | "WasEntryUpdated" => Flow::instant(true, true),
        "ScriptCondition" => {
            let truth = constant_truth(node, "code");
            Flow::instant(truth != Some(false), truth != Some(true))
        }
        // A control without children, or a call of an unknown tree.
        _ => Flow::ANYTHING,
    }
}

fn of_added(node: NodeView) -> Flow {
    let manifest = node.manifest();
    let answers = Flow::instant(true, true);
    match manifest.kind {
        _ if manifest.guard.applies_to(node.element()) => Flow {
            can_wait: true,
            ..answers
        },
        // Nothing is known of a node that takes any port.
        Kind::Action if manifest.port("").is_some() => Flow {
            can_wait: true,
            ..answers
        },
        Kind::Action | Kind::Condition if manifest.is_asynchronous => answers.started_by(node),
        Kind::Action | Kind::Condition => answers,
        _ => Flow::ANYTHING,
    }
}

fn with_conditions(node: NodeView, mut flow: Flow) -> Flow {
    for attribute in node.element().attributes() {
        match attribute.name() {
            "_successIf" => flow.success = Ending::POSSIBLE,
            "_failureIf" => flow.failure = Ending::POSSIBLE,
            "_skipIf" | "_while" => flow.can_skip = true,
            _ => continue,
        }
        (flow.success.after, flow.failure.after) = (None, None);
    }
    flow
}

//! Turns a leaf as it is written into a [`Definition`], as far as that needs no installed type.

use std::sync::{Arc, OnceLock};

use super::definition::{Code, Definition, Endpoint, Field, Holds, Hook, Slot};
use super::fields;
use super::format::{self, Leaf, Text};
use crate::engine::{Direction, Guard, Kind, Manifest};
use crate::ros::leaves::{Ending, LeafKind, Setting};
use crate::source::yaml::{self, Spanned};
use crate::source::{Diagnostic, Diagnostics, Location, Source, did_you_mean};
use crate::value::Value;

const ROLES: [(&str, LeafKind); 6] = [
    ("action", LeafKind::Action),
    ("cancel", LeafKind::Cancel),
    ("service", LeafKind::Service),
    ("publish", LeafKind::Publish),
    ("subscribe", LeafKind::Subscribe),
    ("wait_message", LeafKind::WaitMessage),
];

/// Gives nothing if it adds to `problems`.
pub(super) fn leaf(
    source: &Arc<Source>,
    id: &Text,
    leaf: &Leaf,
    problems: &mut Diagnostics,
) -> Option<Definition> {
    let mut checker = Checker {
        source,
        problems,
        is_sound: true,
        role: None,
        slots: Vec::new(),
    };
    if !is_xml_name(&id.value) || Kind::from_tag(&id.value).is_some() {
        let problem = bad(format!("a leaf cannot be called `{}`", id.value));
        checker.report(
            problem.help("its ID is a tag of its own in trees, such as `OpenGripper`"),
            id,
        );
    }
    let type_name = checker.role(leaf);
    let ports = checker.ports(leaf);
    let kind = checker.kind(leaf);
    let manifest = Manifest {
        description: leaf
            .description
            .as_deref()
            .unwrap_or_default()
            .trim()
            .into(),
        is_asynchronous: checker.role.is_some_and(|role| role != LeafKind::Subscribe),
        senses_robot: checker.role.is_some(),
        uses: leaf.uses.iter().map(|name| name.as_str().into()).collect(),
        guard: leaf.period.as_ref().map_or(Guard::Never, |_| Guard::Always),
        ..Manifest::new(&id.value, kind, ports)
    };
    let definition = Definition {
        manifest,
        endpoint: checker.endpoint(leaf, type_name),
        fields: checker.fields(leaf),
        settings: checker.settings(leaf),
        hooks: checker.hooks(leaf),
        slots: checker.slots,
        installed: OnceLock::new(),
    };
    checker.is_sound.then_some(definition)
}

pub(super) fn bad(problem: String) -> Diagnostic {
    Diagnostic::error("bad-leaf", problem)
}

pub(super) struct Checker<'a> {
    pub source: &'a Arc<Source>,
    problems: &'a mut Diagnostics,
    is_sound: bool,
    pub role: Option<LeafKind>,
    pub slots: Vec<Slot>,
}

impl Checker<'_> {
    pub(super) fn locate<T>(&self, value: &Spanned<T>) -> Location {
        yaml::locate(self.source, value)
    }

    pub(super) fn report<T>(&mut self, problem: Diagnostic, about: &Spanned<T>) {
        self.push(problem.or_at(self.locate(about)));
    }

    pub(super) fn push(&mut self, problem: Diagnostic) {
        self.is_sound = false;
        self.problems.push(problem);
    }

    /// The value of a key, unless the key is not for this kind of leaf.
    fn only_for<'v, T>(
        &mut self,
        key: &str,
        value: &'v Option<Spanned<T>>,
        suits: impl Fn(LeafKind) -> bool,
    ) -> Option<&'v Spanned<T>> {
        let value = value.as_ref()?;
        if self.role.is_some_and(&suits) {
            return Some(value);
        }
        let suited = ROLES.iter().filter(|(_, role)| suits(*role));
        let suited: Vec<_> = suited.map(|(key, _)| format!("`{key}:`")).collect();
        let problem = bad(format!("`{key}` has no meaning for this leaf"));
        self.report(
            problem.help(format!("it goes with {}", suited.join(" or "))),
            value,
        );
        None
    }

    fn role<'l>(&mut self, leaf: &'l Leaf) -> Option<&'l Text> {
        let types = [
            &leaf.action,
            &leaf.cancel,
            &leaf.service,
            &leaf.publish,
            &leaf.subscribe,
            &leaf.wait_message,
        ];
        let mut given = ROLES
            .iter()
            .zip(types)
            .filter_map(|(role, name)| Some((role, name.as_ref()?)));
        let (&(key, role), type_name) = given.next()?;
        if let Some(((other, _), second)) = given.next() {
            let problem = bad(format!("a leaf cannot have both `{key}` and `{other}`"));
            self.report(problem.help("make two leaves of it"), second);
        }
        if let Err(why) = role.package(&type_name.value) {
            self.report(why.into(), type_name);
        }
        self.role = Some(role);
        Some(type_name)
    }

    fn kind(&mut self, leaf: &Leaf) -> Kind {
        let Some(kind) = &leaf.kind else {
            let only_tests = self.role.is_none() && leaf.success_if.is_some();
            let is_condition =
                only_tests || self.role == Some(LeafKind::Subscribe) || leaf.period.is_some();
            return if is_condition {
                Kind::Condition
            } else {
                Kind::Action
            };
        };
        if kind.value == format::Kind::Action {
            return Kind::Action;
        }
        if matches!(
            self.role,
            Some(LeafKind::Action | LeafKind::Cancel | LeafKind::Publish)
        ) {
            let problem = bad("a leaf that acts cannot be a condition".into());
            self.report(problem.help("leave `kind` out"), kind);
        }
        Kind::Condition
    }

    fn endpoint(&mut self, leaf: &Leaf, type_name: Option<&Text>) -> Option<Endpoint> {
        let name = self.only_for("name", &leaf.name, |_| true);
        let name_port = self.only_for("name_port", &leaf.name_port, |_| true);
        let qos = self.only_for("qos", &leaf.qos, LeafKind::has_qos);
        let (role, type_name) = self.role.zip(type_name)?;
        if let Some(name) = name
            && let Err(why) = Setting::Name.check(&Value::from(name.value.as_str()))
        {
            self.report(bad("this is not a ROS name".into()).help(why), name);
        }
        if name.is_none() && name_port.is_none() {
            let problem = bad("the leaf does not say what to connect to".into());
            let help =
                "add `name:` with the ROS name, or `name_port:` with the input that gives it";
            self.report(problem.help(help), type_name);
        }
        Some(Endpoint {
            role,
            type_name: type_name.value.clone(),
            at: self.locate(type_name),
            name: name.map(|name| name.value.as_str().into()),
            name_slot: name_port.and_then(|port| self.input(port)),
            qos: qos.map(|qos| qos.value).unwrap_or_default(),
        })
    }

    fn input(&mut self, name: &Text) -> Option<usize> {
        let inputs = self
            .slots
            .iter()
            .enumerate()
            .filter_map(|(index, slot)| match &slot.holds {
                Holds::Port(port) if port.direction != Direction::Output => {
                    Some((index, &port.name))
                }
                _ => None,
            });
        if let Some((index, _)) = inputs.clone().find(|(_, port)| **port == name.value) {
            return Some(index);
        }
        let help = did_you_mean(&name.value, inputs.map(|(_, port)| port));
        self.report(
            bad(format!("there is no input `{}`", name.value)).help(help),
            name,
        );
        None
    }

    fn fields(&mut self, leaf: &Leaf) -> Vec<Field> {
        let (mut fields, source) = (Vec::new(), self.source);
        for (part, written) in [
            ("goal", &leaf.goal),
            ("request", &leaf.request),
            ("message", &leaf.message),
        ] {
            if let Some(written) = self.only_for(part, written, |role| role.sends() == Some(part)) {
                let mut parse = |key: &str, text: &str, at| self.parse(key, text, at, None);
                for field in fields::read(source, part, written, &mut parse) {
                    fields.extend(field.map_err(|problem| self.push(problem)));
                }
            }
        }
        fields
    }

    fn settings(&mut self, leaf: &Leaf) -> Vec<(Setting, Code)> {
        if let (Some(_), Some(max_age), None) = (&leaf.service, &leaf.max_age, &leaf.period) {
            let help = "add `period:`, the seconds between requests; or use `timeouts.response`";
            self.report(
                bad("`max_age` is only for a guard".into()).help(help),
                max_age,
            );
        }
        let written = [
            (
                "timeouts.server_wait",
                &leaf.timeouts.server_wait,
                Setting::ServerWait,
            ),
            (
                "timeouts.goal_ack",
                &leaf.timeouts.goal_ack,
                Setting::GoalAck,
            ),
            ("timeouts.cancel", &leaf.timeouts.cancel, Setting::Cancel),
            (
                "timeouts.response",
                &leaf.timeouts.response,
                Setting::Response,
            ),
            ("max_age", &leaf.max_age, Setting::MaxAge),
            ("period", &leaf.period, Setting::Period),
            ("queued", &leaf.queued, Setting::Queued),
            ("resend", &leaf.resend, Setting::Resend),
            (
                "wait_for_cancels",
                &leaf.wait_for_cancels,
                Setting::WaitForCancels,
            ),
            (
                "wait_for_subscribers",
                &leaf.wait_for_subscribers,
                Setting::WaitForSubscribers,
            ),
        ];
        let checked = written.into_iter().filter_map(|(key, text, setting)| {
            let text = self.only_for(key, text, |role| role.settings().contains(&setting))?;
            Some((
                setting,
                self.code(key, &text.value, self.locate(text), None)?,
            ))
        });
        checked.collect()
    }

    fn hooks(&mut self, leaf: &Leaf) -> Vec<(Hook, Code)> {
        use {Ending::*, Hook::*};
        /// Every leaf, even one without an endpoint.
        const ANY: &[LeafKind] = &[];
        const ACTION: &[LeafKind] = &[LeafKind::Action];
        const TOPIC: &[LeafKind] = &[LeafKind::Subscribe];
        const HEARING: &[LeafKind] = &[LeafKind::Subscribe, LeafKind::WaitMessage];
        const RUNNING: &[LeafKind] = &[
            LeafKind::Action,
            LeafKind::Cancel,
            LeafKind::Service,
            LeafKind::Publish,
            LeafKind::WaitMessage,
        ];
        const WAITING: &[LeafKind] = &[
            LeafKind::Action,
            LeafKind::Cancel,
            LeafKind::Service,
            LeafKind::Publish,
        ];
        let despite = &leaf.success_despite;
        let written = [
            ("on_start", &leaf.on_start, Start, ANY),
            ("on_feedback", &leaf.on_feedback, Feedback, ACTION),
            ("on_result", &leaf.on_result, On(Done), ACTION),
            (
                "on_response",
                &leaf.on_response,
                On(Done),
                &[LeafKind::Service],
            ),
            ("on_message", &leaf.on_message, On(Done), HEARING),
            ("on_abort", &leaf.on_abort, On(Aborted), ACTION),
            ("on_cancel", &leaf.on_cancel, On(Canceled), ACTION),
            ("on_reject", &leaf.on_reject, On(Rejected), ACTION),
            ("on_timeout", &leaf.on_timeout, On(Unanswered), WAITING),
            ("on_silence", &leaf.on_silence, On(Silent), TOPIC),
            ("on_halt", &leaf.on_halt, Halt, RUNNING),
            ("on_success", &leaf.on_success, Success, ANY),
            ("on_failure", &leaf.on_failure, Failure, ANY),
            ("success_if", &leaf.success_if, Verdict(Done), ANY),
            (
                "success_despite.abort",
                &despite.abort,
                Verdict(Aborted),
                ACTION,
            ),
            (
                "success_despite.reject",
                &despite.reject,
                Verdict(Rejected),
                ACTION,
            ),
            (
                "success_despite.timeout",
                &despite.timeout,
                Verdict(Unanswered),
                WAITING,
            ),
            (
                "success_despite.silence",
                &despite.silence,
                Verdict(Silent),
                TOPIC,
            ),
        ];
        let checked = written.into_iter().filter_map(|(key, text, hook, roles)| {
            let text = match roles {
                ANY => text.as_ref(),
                _ => self.only_for(key, text, |role| roles.contains(&role)),
            }?;
            Some((
                hook,
                self.code(key, &text.value, self.locate(text), Some(hook))?,
            ))
        });
        checked.collect()
    }
}

pub(super) fn is_xml_name(name: &str) -> bool {
    name.starts_with(char::is_alphabetic)
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "_-.:".contains(c))
}

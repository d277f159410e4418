//! Binds attributes such as `goal.pose.position.x` to the fields of messages.

use std::{
    fmt::{Display, Write},
    sync::Arc,
};

use super::{Effects, Ending, LeafKind, Mapping, Outgoing, Protocol, Setting, Stage, Writing};
use crate::ros::MessageType;
use crate::ros::types::typed_path::{self, TypedPath};
use crate::source::Diagnostic;
#[cfg(feature = "ros")]
use crate::value::Selection;
use crate::value::{FieldPath, Value};
use crate::{
    engine::{Binding, Bound, Build, Cx, Key, Saveable, Status, Stop, Tick},
    state,
};

const TIME: &str = "builtin_interfaces/msg/Time";

/// An attribute that is connected to a key.
struct Connected<Place> {
    attribute: Box<str>,
    key: Key,
    place: Place,
}

pub(super) struct Attributes {
    role: LeafKind,
    fixed_name: Option<Arc<str>>,
    settings: Vec<(Setting, Key)>,
    outgoing: Outgoing,
    /// Each with its part of `outgoing`. One without a key takes the time at which a run starts.
    inputs: Vec<Connected<usize>>,
    feedback: Vec<Connected<FieldPath>>,
    received: Vec<Connected<FieldPath>>,
    error: Key,
    /// The latest reason, and the same as a value, so that repeating it costs nothing.
    reason: (String, Option<Value>),
    /// A condition is ticked again and again, and must not pass old news off as updates.
    only_writes_changes: bool,
}

impl Attributes {
    /// Reports every problem. Without a protocol, checks what can be checked without the types.
    pub(super) fn bind(
        build: &mut Build,
        role: LeafKind,
        name_port: &str,
        protocol: Option<Protocol>,
    ) -> Self {
        let type_of = |part: &str| protocol?.part(part);
        let (outgoing, inputs) = bind_inputs(build, role.sends(), role.sends().and_then(type_of));
        let mut outputs = |part: Option<&str>| bind_outputs(build, part, part.and_then(type_of));
        let (feedback, received) = (outputs(Some("feedback")), outputs(role.receives()));
        let ports = role
            .settings()
            .iter()
            .map(|&setting| (setting, setting.port()));
        let ports = ports.chain([(Setting::Name, name_port)]);
        Self {
            role,
            settings: ports
                .map(|(setting, port)| (setting, bind_setting(build, setting, port)))
                .collect(),
            fixed_name: build
                .literal(name_port)
                .map(Arc::from)
                .filter(|name: &Arc<str>| Setting::Name.check(&Value::Text(name.clone())).is_ok()),
            outgoing,
            inputs,
            feedback,
            received,
            error: build.port("error"),
            reason: Default::default(),
            only_writes_changes: role == LeafKind::Subscribe
                || build.manifest.guard.applies_to(build.element),
        }
    }

    /// Stores parts of `message`, or nothing if one of them is missing.
    fn store(
        &self,
        links: &[Connected<FieldPath>],
        message: &Value,
        cx: &mut Cx,
    ) -> Result<(), Stop> {
        if let Some(link) = links.iter().find(|link| link.place.get(message).is_none()) {
            let why = link.place.explain_miss(message);
            return Err(Stop::failure(format!("`{}`: {why}", link.attribute)));
        }
        for link in links {
            if let Some(value) = link.place.get(message) {
                write(cx, link.key, &value, self.only_writes_changes);
            }
        }
        Ok(())
    }

    pub(super) fn write_error(&mut self, reason: &dyn Display, cx: &mut Cx) {
        if self.error == Key::UNBOUND {
            return;
        }
        let (text, value) = &mut self.reason;
        text.clear();
        // Writing to a string cannot fail.
        let _ = write!(text, "{reason}");
        value.take_if(|old| old.as_str() != Some(text));
        let value = value.get_or_insert_with(|| text.as_str().into());
        write(cx, self.error, value, true);
    }
}

fn write(cx: &mut Cx, key: Key, value: &Value, only_if_changed: bool) {
    if !only_if_changed || !cx.holds_already(key, value) {
        cx.write(key, value.clone());
    }
}

impl Saveable for Attributes {
    state! {
        saved: outgoing;
        settings: role, fixed_name, settings, inputs, feedback, received, error, only_writes_changes;
        caches: reason;
    }
}

impl Mapping for Attributes {
    fn start(&mut self, cx: &mut Cx) -> Result<(), Stop> {
        for stamp in self.inputs.iter().filter(|input| input.key == Key::UNBOUND) {
            let now = Value::Real(cx.clock().as_secs_f64());
            let fitted = self.outgoing.set(stamp.place, Some(&now));
            fitted.map_err(|why| Stop::fault(format!("port `{}`: {why}", stamp.attribute)))?;
        }
        Ok(())
    }

    fn setting(&mut self, setting: Setting, cx: &mut Cx) -> Result<Option<Value>, Stop> {
        match self.settings.iter().find(|(known, _)| *known == setting) {
            None | Some((_, Key::UNBOUND)) => Ok(None),
            Some(&(_, key)) => read(cx, key, setting.port()).cloned().map(Some),
        }
    }

    fn has(&self, setting: Setting) -> bool {
        (self.settings.iter()).any(|&(known, key)| known == setting && key != Key::UNBOUND)
    }

    #[cfg(feature = "ros")]
    fn selection(&self) -> Selection {
        Selection::of(self.received.iter().map(|link| link.place.steps()))
    }

    fn update_message(&mut self, cx: &mut Cx) -> Result<bool, Stop> {
        for Connected {
            attribute,
            key,
            place,
        } in self.inputs.iter().filter(|input| input.key != Key::UNBOUND)
        {
            let fitted = self.outgoing.set(*place, Some(read(cx, *key, attribute)?));
            fitted.map_err(|why| Stop::fault(format!("port `{attribute}`: {why}")))?;
        }
        self.outgoing
            .update()
            .map_err(|why| Stop::fault(why.to_string()))
    }

    fn message(&self) -> &Value {
        self.outgoing.message()
    }

    fn feedback(&mut self, feedback: &Value, cx: &mut Cx) -> Result<(), Stop> {
        // A list that is still too short for `feedback.steps.3` is no reason to stop the goal.
        for link in &self.feedback {
            if let Some(value) = link.place.get(feedback) {
                cx.write(link.key, value.into_owned());
            }
        }
        Ok(())
    }

    fn finish(
        &mut self,
        ending: Ending,
        received: Option<&Value>,
        reason: &dyn Display,
        cx: &mut Cx,
    ) -> Tick {
        let stored = received.map_or(Ok(()), |message| self.store(&self.received, message, cx));
        let reason: &dyn Display = match (ending, &stored) {
            (Ending::Done, Err(missing)) => missing,
            (Ending::Done | Ending::CanceledByTree, _) => {
                self.write_error(&"", cx);
                return Ok(Status::Success);
            }
            _ => reason,
        };
        self.write_error(reason, cx);
        cx.fail(reason)
    }

    fn effects(&self) -> Option<Effects> {
        let mut effects = Effects::default();
        let mut add = |output: &str, stage, is_reason| {
            effects.writings.push(Writing {
                output: output.into(),
                stage,
                is_sure: true,
                is_reason,
            })
        };
        for link in &self.feedback {
            add(&link.attribute, Stage::Feedback, false);
        }
        for link in &self.received {
            add(&link.attribute, Stage::Success, false);
            if self.role == LeafKind::Action {
                add(&link.attribute, Stage::Failure, false);
            }
        }
        add("error", Stage::Success, false);
        add("error", Stage::Failure, true);
        Some(effects)
    }

    fn fixed_name(&self) -> Option<&str> {
        self.fixed_name.as_deref()
    }
}

fn read<'a>(cx: &'a Cx, key: Key, port: &str) -> Result<&'a Value, Stop> {
    cx.blackboard()
        .value(key)
        .ok_or_else(|| cx.missing(port, key))
}

fn bind_setting(build: &mut Build, setting: Setting, port: &str) -> Key {
    if let Some(text) = build.literal(port)
        && let Err(why) = setting.check(&text.into())
    {
        build.report(bad_literal(port, text, &why).at(build.location(port)));
    }
    build.port(port)
}

pub(crate) fn bad_literal(port: &str, text: &str, why: &dyn Display) -> Diagnostic {
    let could_be_key = text.starts_with(char::is_alphabetic)
        && text.chars().all(|c| c.is_alphanumeric() || c == '_');
    let help = match could_be_key {
        true => format!("{why} (to read a key, write {{{text}}})"),
        false => why.to_string(),
    };
    let text = Value::from(text).describe();
    Diagnostic::error("bad-literal", format!("{text} does not fit `{port}`")).help(help)
}

/// The attributes `part` and `part.PATH`, each with its path and, if the type is known, its route.
fn fields<'a>(
    build: &mut Build<'a>,
    part: Option<&str>,
    resolve: impl Fn(&FieldPath) -> Option<Result<TypedPath, Diagnostic>>,
) -> Vec<(Binding<'a>, FieldPath, Option<TypedPath>)> {
    let of_part = |binding: &&Binding| Some(&*binding.port.name) == part;
    let bindings: Vec<_> = build.bindings.iter().filter(of_part).cloned().collect();
    let resolved = bindings.into_iter().filter_map(|binding| {
        let found = typed_path::parse_path(&binding.name()[binding.port.name.len()..])
            .and_then(|path| Ok((resolve(&path).transpose()?, path)));
        let at = binding.attribute?.location();
        let (route, path) = found.map_err(|problem| build.report(problem.at(at))).ok()?;
        if let (Some(route), Bound::Key(_)) = (&route, &binding.bound) {
            let (type_name, blank) = route.describe();
            build.note_field(binding.attribute?, type_name, blank);
        }
        Some((binding, path, route))
    });
    resolved.collect()
}

fn bind_inputs(
    build: &mut Build,
    part: Option<&str>,
    message_type: Option<&'static MessageType>,
) -> (Outgoing, Vec<Connected<usize>>) {
    let found = fields(build, part, |path| {
        Some(TypedPath::to_write(message_type?, path))
    });
    let (bindings, routes): (Vec<_>, Vec<_>) = (found.into_iter())
        .filter_map(|(binding, _, route)| Some((binding, Arc::new(route?))))
        .unzip();
    let mut outgoing = Outgoing::new(message_type, routes.iter().cloned());
    let mut links = Vec::new();
    for (place, binding) in bindings.iter().enumerate() {
        let is_now = binding.text.trim() == "now" && routes[place].describe().0 == TIME;
        let bound = if is_now {
            &Bound::Key(Key::UNBOUND)
        } else {
            &binding.bound
        };
        match (bound, binding.attribute) {
            (Bound::Key(key), _) => links.push(Connected {
                attribute: binding.name().into(),
                key: *key,
                place,
            }),
            (Bound::Literal(value), attribute) => {
                if let (Err(why), Some(attribute)) = (outgoing.set(place, Some(value)), attribute) {
                    let problem = bad_literal(binding.name(), binding.text, &why);
                    build.report(problem.at(attribute.value_location()));
                }
            }
        }
    }
    (outgoing, links)
}

fn bind_outputs(
    build: &mut Build,
    part: Option<&str>,
    message_type: Option<&'static MessageType>,
) -> Vec<Connected<FieldPath>> {
    let found = fields(build, part, |path| {
        Some(TypedPath::to_read(message_type?, path))
    });
    let links = found
        .into_iter()
        .filter_map(|(binding, place, _)| match binding.bound {
            Bound::Key(key) => Some(Connected {
                attribute: binding.name().into(),
                key,
                place,
            }),
            Bound::Literal(_) => None,
        });
    links.collect()
}

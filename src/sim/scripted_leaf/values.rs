//! What a scripted leaf reads, receives and writes.

use std::sync::Arc;

use super::ScriptedLeaf;
use crate::{
    engine::{Cx, Status, Stop, Tick},
    ros::leaves::Stage,
    sim::{
        REASON_PORT,
        scenario::{Run, Step},
    },
    source::yaml::Entries,
    value::{Record, Type, Value},
};

impl ScriptedLeaf {
    pub(super) fn read_inputs(&mut self, cx: &Cx) -> Option<Arc<Record>> {
        let present = || {
            let inputs = self.fixed.inputs.iter();
            inputs.filter_map(|(name, key)| Some((&**name, cx.value(*key)?)))
        };
        let last = self.last_inputs.as_ref();
        if !last.is_some_and(|last| last.iter().eq(present())) {
            let fields = present().map(|(name, value)| (name, value.clone()));
            self.last_inputs = Some(Arc::new(Record::from_fields("", fields)));
        }
        self.last_inputs.clone()
    }

    /// Writes `outputs`, and gives them as a record for the journal.
    pub(super) fn write(&self, outputs: &Entries<Value>, cx: &mut Cx) -> Option<Arc<Record>> {
        for outlet in &self.fixed.outlets {
            if let Some(value) = outlet.value(&outputs.0) {
                cx.write_as(outlet.key, value, outlet.declared);
            }
        }
        let fields = || {
            let outputs = outputs.0.iter();
            outputs.map(|(name, value)| (&*name.value, value))
        };
        self.shared_record(fields)
    }

    /// The fields as a record, which is the last answer's if that has the same.
    fn shared_record<'a, I>(&self, fields: impl Fn() -> I) -> Option<Arc<Record>>
    where
        I: Iterator<Item = (&'a str, &'a Value)>,
    {
        fields().next()?;
        let is_same = |last: &Record| {
            let mut pairs = last.iter().zip(fields());
            last.iter().len() == fields().count() && pairs.all(|(a, b)| a.0 == b.0 && a.1 == b.1)
        };
        Some(match &self.answer.1 {
            Some(Value::Record(last)) if is_same(last) => last.clone(),
            _ => Arc::new(Record::from_fields(
                "",
                fields().map(|(name, it)| (name, it.clone())),
            )),
        })
    }

    /// A message as it would arrive, which has every field if its type is installed.
    pub(super) fn as_received(&self, part: &str, message: &Value) -> Result<Value, Stop> {
        match self.fixed.protocol.and_then(|it| it.part(part)) {
            Some(message_type) => (message_type.conform(message))
                .map_err(|why| Stop::fault(format!("the scenario's `{part}` does not fit: {why}"))),
            None => Ok(message.clone()),
        }
    }

    pub(super) fn received(&self, run: &Run) -> Result<Option<Value>, Stop> {
        let given = run.received();
        let received = given.map(|(part, message)| self.as_received(part, &message.value));
        received.transpose()
    }

    /// Ends a run as the scenario says, or else as the leaf's own mapping has decided.
    pub(super) fn finish(&mut self, run: &Run, mapped: Option<Status>, cx: &mut Cx) -> Tick {
        let status = mapped.unwrap_or(run.outcome.status);
        let reason_port = (self.fixed.outlets.iter()).find(|port| *port.name == *REASON_PORT);
        if let Some(port) = reason_port.filter(|it| it.declared == Type::Text && mapped.is_none()) {
            let has_failed = status == Status::Failure;
            let reason = if has_failed { run.reason() } else { "" };
            cx.write_as(port.key, reason.into(), Type::Text);
        }
        let received = || {
            run.received()
                .map(|(part, it)| (part, &it.value))
                .into_iter()
        };
        let stage = match status {
            Status::Success => Stage::Success,
            _ => Stage::Failure,
        };
        let chosen = self.chosen_outputs(stage, &run.outputs, cx);
        let written = self.write(chosen.as_ref().unwrap_or(&run.outputs), cx);
        let written = written.or_else(|| self.shared_record(received));
        let answer = (Some(status), written.clone().map(Value::Record));
        if let Some(step) = Step::ending(status)
            && (!self.fixed.is_condition || self.answer != answer)
        {
            self.note(step, written);
        }
        self.answer = answer;
        match (status, mapped) {
            (Status::Failure, None) => cx.fail(run.reason()),
            _ => Ok(status),
        }
    }
}

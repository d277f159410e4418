//! A ROS leaf's own mapping, for the runs that give it a message. The others name their outputs.

use std::{
    fmt::Display,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use crate::{
    engine::{Cx, Saveable, StateVisitor, Stop, Tick},
    ros::leaves::{Ending, Mapping, Setting},
    value::Value,
};

pub(crate) struct OptionalMapping {
    pub real: Box<dyn Mapping>,
    /// Set by the scripted leaf, for each of its runs.
    pub is_used: Arc<AtomicBool>,
    pub is_ever_used: bool,
}

impl OptionalMapping {
    fn used(&mut self) -> Option<&mut dyn Mapping> {
        self.is_used.load(Relaxed).then_some(&mut *self.real)
    }
}

impl Saveable for OptionalMapping {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        if !self.is_ever_used {
            return;
        }
        let mut is_used = self.is_used.load(Relaxed);
        is_used.visit_state(visitor);
        self.is_used.store(is_used, Relaxed);
        self.real.visit_state(visitor);
    }
}

impl Mapping for OptionalMapping {
    fn start(&mut self, cx: &mut Cx) -> Result<(), Stop> {
        self.used().map_or(Ok(()), |real| real.start(cx))
    }

    /// An unused mapping does not insist on its inputs. It still says which cancels to wait for.
    fn setting(&mut self, setting: Setting, cx: &mut Cx) -> Result<Option<Value>, Stop> {
        let chosen = self.real.setting(setting, cx);
        if self.is_used.load(Relaxed) {
            return chosen;
        }
        let usable = chosen.unwrap_or_default();
        let usable = usable.filter(|value| setting.check(value).is_ok());
        Ok(match setting {
            Setting::Name => usable.or_else(|| Some("server".into())),
            Setting::Cancel | Setting::WaitForCancels => usable,
            _ => None,
        })
    }

    fn has(&self, setting: Setting) -> bool {
        self.real.has(setting)
    }

    fn update_message(&mut self, cx: &mut Cx) -> Result<bool, Stop> {
        self.used().map_or(Ok(false), |it| it.update_message(cx))
    }

    fn message(&self) -> &Value {
        self.real.message()
    }

    fn feedback(&mut self, feedback: &Value, cx: &mut Cx) -> Result<(), Stop> {
        self.used().map_or(Ok(()), |it| it.feedback(feedback, cx))
    }

    fn finish(
        &mut self,
        ending: Ending,
        received: Option<&Value>,
        reason: &dyn Display,
        cx: &mut Cx,
    ) -> Tick {
        match self.used() {
            Some(real) => real.finish(ending, received, reason, cx),
            None if matches!(ending, Ending::Done | Ending::CanceledByTree) => Ok(true.into()),
            None => cx.fail(reason),
        }
    }

    fn halt(&mut self, cx: &mut Cx) -> Result<(), Stop> {
        self.used().map_or(Ok(()), |real| real.halt(cx))
    }

    fn pause(&mut self) {
        if let Some(real) = self.used() {
            real.pause();
        }
    }

    fn fixed_name(&self) -> Option<&str> {
        self.real.fixed_name()
    }
}

//! Adds a live run to its history. Most ticks of a running tree only repeat the one before.

use crate::{
    record::{Line, Update},
    runtime::Brief,
    view::history::History,
};

/// The events of the last tick, if that changed nothing on the page but values.
#[derive(Default)]
pub(super) struct Steady(Option<Vec<Brief>>);

impl Steady {
    pub fn add(&mut self, update: &Update, history: &mut History) {
        let last = self.0.take();
        let Update::Tick { time, events, .. } = update else {
            history.add(&Line::from(update));
            return;
        };
        let is_plain = events.is_plain();
        let same = last.filter(|last| is_plain && *last == events.order);
        let shown = match same {
            Some(_) => events.last_writes(),
            // A node keeps showing its last result.
            None => events.without_resets(),
        };
        if !history.add(&Line::of_tick(*time, &shown)) && is_plain {
            self.0 = same.or_else(|| Some(events.order.clone()));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use serde_json::Value as Json;

    use super::*;
    use crate::{
        Project, Registry,
        record::feed,
        runtime::{FirstTick, RunLoop, VirtualClock},
    };

    #[test]
    fn the_page_is_the_same_as_if_every_event_had_been_read() {
        let xml = r#"<root BTCPP_format="4"><BehaviorTree ID="Main">
            <KeepRunningUntilFailure><ForceSuccess><ReactiveSequence>
              <Script code="n += 1; half := n / 2; n += 1"/>
              <ScriptCondition code="mod(n, 40) != 0"/><AlwaysSuccess _skipIf="n > 100"/>
              <Sleep msec="70"/>
            </ReactiveSequence></ForceSuccess></KeepRunningUntilFailure></BehaviorTree></root>"#;
        let project = Project::parse("tree.xml", xml).unwrap();
        let mut tree = project.build(&Registry::new(), None).unwrap();
        tree.set("n", 0);
        let (tap, mut feed) = feed();
        let mut runner = RunLoop::new(VirtualClock::new(Duration::ZERO), ());
        runner.add_observer(Box::new(tap));
        runner.start(tree, FirstTick::AtOnce);
        let (mut steady, mut repeats) = (Steady::default(), 0);
        let [mut quick, mut whole] = [(); 2].map(|()| History::new(1 << 20));
        let page = |history: &History| {
            let mut news: Json = serde_json::from_str(&history.news(&mut None)).unwrap();
            let notes = news["changes"].as_array_mut().unwrap();
            for note in &mut *notes {
                note.as_object_mut().unwrap().remove("serial");
            }
            notes.sort_by_key(Json::to_string);
            news
        };
        for _ in 0..100 {
            runner.clock.now += Duration::from_millis(10);
            runner.tick();
            for update in feed.take().unwrap() {
                whole.add(&Line::from(&update));
                repeats += usize::from(steady.0.is_some());
                steady.add(&update, &mut quick);
            }
            assert_eq!(page(&quick), page(&whole));
        }
        assert!(repeats > 20, "{repeats}");
    }
}

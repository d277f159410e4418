//! Saving a run for another process, and going on with it there.

use std::time::Duration;

use super::{Tree, guarded};
use crate::engine::{
    Kind, NodeView, Omission, Origin, Restart, Snapshot, SnapshotError, State,
    restart::{Role, wrap},
};

impl Tree {
    /// Like [`Self::save`], but it leaves out what cannot be saved, and names the goals on real servers.
    pub(crate) fn save_for_restart(&mut self) -> Result<(Snapshot, Vec<Omission>), SnapshotError> {
        let mut omissions = Some(Vec::new());
        let snapshot = self.save_with(&mut omissions)?;
        Ok((snapshot, omissions.unwrap_or_default()))
    }

    /// Takes up what [`Self::save_for_restart`] gave. The tree must be freshly built.
    pub(crate) fn restore_after(
        &mut self,
        restart: Restart,
        snapshot: &Snapshot,
    ) -> Result<Vec<Omission>, SnapshotError> {
        let mut omissions = Some(Vec::new());
        self.restore_with(snapshot, &mut omissions)?;
        self.restart = Some(restart);
        self.catches_up_until = Some(self.cx.now.saturating_add(restart.patience));
        Ok(omissions.unwrap_or_default())
    }

    /// Set if its run began in another process.
    pub(crate) fn restart(&self) -> Option<Restart> {
        self.restart
    }

    /// The time from which its run goes on.
    pub(crate) fn starting_time(&self) -> Duration {
        self.restart.map_or(Duration::ZERO, |_| self.cx.now)
    }

    /// Whether its first tick after a restart has yet to wait for a node to hear from the robot.
    #[inline]
    pub(crate) fn is_catching_up(&mut self, now: Duration) -> bool {
        self.catches_up_until.is_some() && self.catch_up(now)
    }

    #[cold]
    fn catch_up(&mut self, now: Duration) -> bool {
        self.cx.now = self.cx.now.max(now);
        let (mut waiting, mut is_done) = (vec![&mut self.root], true);
        // What goes wrong here goes wrong in the tick too, which reports it.
        let _ = guarded(&mut self.cx, &self.outline, |cx| {
            while let Some(node) = waiting.pop() {
                cx.current = node.id;
                is_done &= node.behavior.catch_up(cx);
                waiting.extend(node.children.iter_mut().rev());
            }
            Ok(())
        });
        (self.catches_up_until).take_if(|until| is_done || now >= *until);
        self.catches_up_until.is_some()
    }

    /// Has [`Self::take_step`] tell when a leaf that acts on the world has ended.
    pub(crate) fn watch_steps(&mut self) {
        let mut waiting = vec![&mut self.root];
        while let Some(node) = waiting.pop() {
            let view = self.outline.node(node.id);
            let manifest = view.manifest();
            let acts = manifest.is_external || manifest.origin == Origin::Added;
            if acts && manifest.kind == Kind::Action && !manifest.guard.applies_to(view.element()) {
                wrap(&mut node.behavior, Role::Step);
            }
            waiting.extend(node.children.iter_mut());
        }
    }

    /// Whether a step has ended since the last call.
    #[inline]
    pub(crate) fn take_step(&mut self) -> bool {
        std::mem::take(&mut self.cx.has_stepped)
    }

    /// The RUNNING nodes that have no RUNNING child.
    pub(crate) fn place(&self) -> Vec<NodeView<'_>> {
        let states = self.states();
        let is_running = |node: NodeView| states[node.id().index()] == State::Running;
        let is_tip = |node: &NodeView| is_running(*node) && !node.children().any(is_running);
        self.outline.iter().filter(is_tip).collect()
    }

    /// As a log names it.
    pub(crate) fn name_of(&self, omission: Omission) -> String {
        match omission {
            Omission::Node(node) => self.outline.node(node).to_string(),
            Omission::Key(key) => format!("{:?}", self.cx.blackboard.name(key)),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use super::*;
    use crate::{
        Control, Cx, Decorator, Node, Project, Registry, StatefulAction, Status, Tick, Value,
    };

    type Calls = Arc<Mutex<Vec<&'static str>>>;

    /// It has no `state!`, as an action, a decorator or a control.
    struct Own(Calls);

    impl StatefulAction for Own {
        type Ports = ();

        fn on_start(&mut self, _: &(), _: &mut Cx) -> Tick {
            self.0.lock().unwrap().push("start");
            Ok(Status::Running)
        }

        fn on_running(&mut self, _: &(), _: &mut Cx) -> Tick {
            Ok(Status::Success)
        }

        fn on_halted(&mut self, _: &(), _: &mut Cx) {
            self.0.lock().unwrap().push("halt");
        }
    }

    impl Decorator for Own {
        fn tick(&mut self, _: State, child: &mut Node, cx: &mut Cx) -> Tick {
            child.tick(cx)
        }
    }

    impl Control for Own {
        fn tick(&mut self, _: State, children: &mut [Node], cx: &mut Cx) -> Tick {
            children[0].tick(cx)
        }
    }

    fn build(body: &str) -> (Tree, Calls) {
        let (mut registry, calls) = (Registry::new(), Calls::default());
        let [a, b, c] = [(); 3].map(|()| calls.clone());
        registry.stateful("Work", move || Own(a.clone()));
        registry.decorator("Wrap", move |()| Own(b.clone()));
        registry.control("First", move |()| Own(c.clone()));
        let xml =
            format!(r#"<root BTCPP_format="4"><BehaviorTree ID="M">{body}</BehaviorTree></root>"#);
        let project = Project::parse("tree.xml", &xml).unwrap();
        (project.build(&registry, None).unwrap(), calls)
    }

    fn restarted(mut old: Tree, body: &str) -> (Tree, Calls, Vec<String>) {
        let (snapshot, omissions) = old.save_for_restart().unwrap();
        let restart = Restart {
            ticked: Duration::ZERO,
            is_paused: false,
            patience: Duration::ZERO,
        };
        let (mut tree, calls) = build(body);
        assert_eq!(tree.restore_after(restart, &snapshot).unwrap(), omissions);
        let names = omissions.iter().map(|it| tree.name_of(*it)).collect();
        (tree, calls, names)
    }

    fn ticked(body: &str) -> Tree {
        let mut tree = build(body).0;
        tree.set("n", 0);
        tree.tick(Duration::ZERO).unwrap();
        tree
    }

    const STEPS: &str = r#"<Sequence><Script code="n += 1"/><Work _uses="arm"/></Sequence>"#;

    #[test]
    fn a_leaf_that_cannot_be_saved_starts_again_even_after_two_restarts() {
        let (tree, _, names) = restarted(ticked(STEPS), STEPS);
        assert!(names.len() == 1 && names[0].starts_with("Work (tree.xml:"));
        let (mut tree, calls, _) = restarted(tree, STEPS);
        tree.pause().unwrap();
        assert_eq!(tree.tick(Duration::ZERO).unwrap(), Status::Running);
        assert_eq!(tree.tick(Duration::ZERO).unwrap(), Status::Success);
        assert_eq!(*calls.lock().unwrap(), ["start"]);
        assert_eq!(tree.get("n"), Some(&Value::Int(1)));
    }

    #[test]
    fn one_that_is_halted_first_hears_nothing_of_that_and_frees_its_resource() {
        let (mut tree, calls, _) = restarted(ticked(STEPS), STEPS);
        tree.halt().unwrap();
        assert!(calls.lock().unwrap().is_empty());
        assert_eq!(tree.save_for_restart().unwrap().0.run.numbers.len(), {
            let mut fresh = ticked(STEPS);
            fresh.halt().unwrap();
            fresh.save_for_restart().unwrap().0.run.numbers.len()
        });
    }

    #[test]
    fn a_decorators_child_keeps_its_place_and_a_controls_children_do_not() {
        for (body, count) in [
            (format!("<Wrap>{STEPS}</Wrap>"), 1),
            (format!("<First>{STEPS}<AlwaysSuccess/></First>"), 2),
        ] {
            let (mut tree, ..) = restarted(ticked(&body), &body);
            tree.tick(Duration::ZERO).unwrap();
            assert_eq!(tree.get("n"), Some(&Value::Int(count)), "{body}");
        }
    }

    #[test]
    fn a_key_with_a_rust_value_is_named_and_left_empty() {
        let mut old = ticked(STEPS);
        old.set("handle", Arc::new(5_u8));
        let (tree, _, names) = restarted(old, STEPS);
        assert_eq!((&*names[0], tree.get("handle")), ("\"handle\"", None));
    }

    #[test]
    fn only_the_end_of_a_leaf_that_acts_is_a_step() {
        let mut tree = ticked(STEPS);
        tree.watch_steps();
        let steps = [(); 3].map(|()| (tree.tick(Duration::ZERO).unwrap(), tree.take_step()).1);
        assert_eq!(steps, [true, false, true]);
    }
}

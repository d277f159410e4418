//! Runs small trees of Nav2's nodes against scripted children and a robot that a test moves.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use serde_json::json;

use super::{
    Distribution, Path, PoseStamped, Robot,
    geometry::{Pose, Poses},
    robot::Senses,
};
use crate::{
    Cx, In, Node, PortValue, Project, Registry, State, Status, Stop, Tick, Tree, Value,
    extend::{Behavior, Kind, NodeType},
    ports,
    runtime::lock,
    state,
};

ports! {
    struct Script {
        /// One letter for each tick: Running, Success, Failure or sKipped. The last one repeats.
        gives: In<Arc<str>>,
    }
}

/// The leaves `<a>`, `<b>` and `<c>`. A tick logs the name, and a halt the name in capitals.
struct Scripted {
    name: char,
    script: Script,
    ticks: usize,
    log: Arc<Mutex<String>>,
}

impl Behavior for Scripted {
    state! { saved: ticks; settings: name, script, log; }

    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        lock(&self.log).push(self.name);
        let script = cx.get(self.script.gives)?;
        self.ticks += 1;
        Ok(match script.as_bytes()[self.ticks.min(script.len()) - 1] {
            b'R' => Status::Running,
            b'S' => Status::Success,
            b'F' => Status::Failure,
            _ => Status::Skipped,
        })
    }

    fn halt(&mut self, _: &mut [Node], _: &mut Cx) -> Result<(), Stop> {
        lock(&self.log).push(self.name.to_ascii_uppercase());
        Ok(())
    }
}

pub(super) struct Rig {
    pub tree: Tree,
    pub registry: Registry,
    pub robot: Robot,
    pub senses: Arc<Mutex<Senses>>,
    now: Duration,
    moves: u32,
    log: Arc<Mutex<String>>,
}

impl Rig {
    pub fn new(body: &str) -> Self {
        Self::load(body).unwrap()
    }

    /// A tree in which `body` is ticked every time and never reset by its parent, as the first
    /// child of a PipelineSequence is. What it returns is logged as `+` for SUCCESS, `-` for FAILURE.
    pub fn kept(body: &str) -> Self {
        Self::new(&format!("<Keep>{body}</Keep>"))
    }

    pub fn on(distribution: Distribution, body: &str) -> Self {
        Self::load_on(distribution, body).unwrap()
    }

    pub fn load(body: &str) -> Result<Self, String> {
        Self::load_on(Distribution::Jazzy, body)
    }

    fn load_on(distribution: Distribution, body: &str) -> Result<Self, String> {
        let (robot, senses) = Robot::told();
        let log = Arc::new(Mutex::new(String::with_capacity(4096)));
        let mut registry = Registry::new();
        super::register(&mut registry, &robot, distribution).unwrap();
        registry.add(super::action::transform_pose::node_type(&robot));
        for name in ['a', 'b', 'c'] {
            let log = log.clone();
            let make = move |script, _: &mut crate::extend::Build| {
                let (ticks, log) = (0, log.clone());
                Ok(Box::new(Scripted {
                    name,
                    script,
                    ticks,
                    log,
                }) as _)
            };
            registry.add(NodeType::with_ports(&name.to_string(), Kind::Action, make));
        }
        let keep = Keep(log.clone());
        registry.control("Keep", move |()| keep.clone());
        Ok(Self {
            tree: build(&registry, 4, body)?,
            registry,
            robot,
            senses,
            now: Duration::ZERO,
            moves: 0,
            log,
        })
    }

    /// Another tree on the same robot. It saves reading Nav2's leaf file again.
    pub fn with_tree(&self, format: u8, body: &str) -> Self {
        Self {
            tree: build(&self.registry, format, body).unwrap(),
            registry: self.registry.clone(),
            robot: self.robot.clone(),
            senses: self.senses.clone(),
            log: self.log.clone(),
            ..*self
        }
    }

    pub fn status(&mut self) -> Status {
        self.tree.tick(self.now).unwrap()
    }

    /// Ticks once. It gives the log and then, unless it is RUNNING, the tree's status.
    pub fn tick(&mut self) -> String {
        let status = self.status();
        let log: String = lock(&self.log).drain(..).collect();
        match status {
            Status::Running => log,
            ended => format!("{log} {ended}").trim_start().into(),
        }
    }

    /// Several ticks, with `|` between them.
    pub fn ticks(&mut self, count: usize) -> String {
        let ticks: Vec<_> = (0..count).map(|_| self.tick()).collect();
        ticks.join("|")
    }

    /// A tick at each of these milliseconds.
    pub fn ticks_at(&mut self, times: &[u64]) -> String {
        let ticks: Vec<_> = times.iter().map(|&time| self.at(time).tick()).collect();
        ticks.join("|")
    }

    /// A tick with the robot at each of these places on the x axis.
    pub fn ticks_along(&mut self, places: &[f64]) -> String {
        let ticks: Vec<_> = places
            .iter()
            .map(|&x| self.move_to(x, 0.0).tick())
            .collect();
        ticks.join("|")
    }

    pub fn at(&mut self, milliseconds: u64) -> &mut Self {
        self.now = Duration::from_millis(milliseconds);
        self
    }

    pub fn set(&mut self, key: &str, value: impl PortValue) -> &mut Self {
        self.tree.set(key, value);
        self
    }

    pub fn get<T: PortValue>(&self, key: &str) -> T {
        T::from_value(self.tree.get(key).unwrap()).unwrap()
    }

    /// Ends the run, as the navigator does after each goal.
    pub fn end_run(&mut self) -> &mut Self {
        self.tree.halt().unwrap();
        lock(&self.log).clear();
        self
    }

    /// Puts `base_link` somewhere in `map`, one second later than the last time.
    pub fn move_to(&mut self, x: f64, y: f64) -> &mut Self {
        self.moves += 1;
        let message = transform("map", "base_link", self.moves, [x, y, 0.0]);
        lock(&self.senses).hear_transforms(&message, false, 0);
        self
    }

    pub fn fix_frame(&mut self, parent: &str, child: &str, place: [f64; 3]) -> &mut Self {
        lock(&self.senses).hear_transforms(&transform(parent, child, 0, place), true, 0);
        self
    }

    pub fn failure(&self) -> String {
        self.tree.last_failure().unwrap().reason().into()
    }
}

fn build(registry: &Registry, format: u8, body: &str) -> Result<Tree, String> {
    let xml = match body.contains("<BehaviorTree") {
        true => body.to_owned(),
        false => format!(r#"<BehaviorTree ID="Main">{body}</BehaviorTree>"#),
    };
    let xml = format!(r#"<root BTCPP_format="{format}" main_tree_to_execute="Main">{xml}</root>"#);
    let tree = Project::parse("test.xml", &xml).and_then(|project| project.build(registry, None));
    tree.map_err(|problems| problems.to_string())
}

#[derive(Clone)]
struct Keep(Arc<Mutex<String>>);

impl crate::Control for Keep {
    state! { settings: 0; }

    fn tick(&mut self, _: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        match children[0].tick(cx)? {
            Status::Success => lock(&self.0).push('+'),
            Status::Failure => lock(&self.0).push('-'),
            _ => {}
        }
        Ok(Status::Running)
    }
}

pub(super) fn value(json: serde_json::Value) -> Value {
    serde_json::from_value(json).unwrap()
}

/// A TFMessage with one transform.
pub(super) fn transform(parent: &str, child: &str, sec: u32, [x, y, yaw]: [f64; 3]) -> Value {
    let (z, w) = (yaw / 2.0).sin_cos();
    value(json!({"transforms": [{
        "header": {"stamp": {"sec": sec, "nanosec": 0}, "frame_id": parent},
        "child_frame_id": child,
        "transform": {"translation": {"x": x, "y": y}, "rotation": {"z": z, "w": w}},
    }]}))
}

pub(super) fn odometry(milliseconds: u32, x: f64, y: f64) -> Value {
    let stamp = json!({"sec": milliseconds / 1000, "nanosec": milliseconds % 1000 * 1_000_000});
    value(json!({"header": {"stamp": stamp}, "twist": {"twist": {"linear": {"x": x, "y": y}}}}))
}

pub(super) fn pose_in(frame: &str, stamp: u64, x: f64, y: f64) -> PoseStamped {
    let position = transforms::geometry::Vector3::new(x, y, 0.0);
    PoseStamped::new(
        stamp,
        frame,
        Pose {
            position,
            ..Pose::default()
        },
    )
}

pub(super) fn pose(x: f64, y: f64) -> PoseStamped {
    pose_in("map", 0, x, y)
}

pub(super) fn poses(points: impl IntoIterator<Item = (f64, f64)>) -> Poses {
    Poses(
        points
            .into_iter()
            .map(|(x, y)| pose(x, y).into_value())
            .collect(),
    )
}

pub(super) fn path(points: impl IntoIterator<Item = (f64, f64)>) -> Path {
    let empty = Path::from_value(&"0;map".into()).unwrap();
    empty.with_poses(poses(points).0.iter().cloned())
}

/// A path along the x axis with a pose at each metre.
pub(super) fn line(metres: std::ops::RangeInclusive<i32>) -> Path {
    path(metres.map(|x| (x.into(), 0.0)))
}

pub(super) fn xs(poses: &[Value]) -> Vec<f64> {
    poses.iter().map(|pose| Pose::of(pose).position.x).collect()
}

//! LoopInt, LoopDouble, LoopBool and LoopString.

use std::{collections::VecDeque, sync::Arc};

use crate::{
    engine::{
        Cx, Decorator, Handle, In, Key, Kind, Manifest, Need, Node, NodeType, Out, Saveable,
        Setter, State, Status, Stop, Tick, decorator,
    },
    state,
    value::{PortValue, Value},
};

pub fn types() -> Vec<NodeType> {
    vec![
        over::<i32>("LoopInt"),
        over::<f64>("LoopDouble"),
        over::<bool>("LoopBool"),
        over::<Arc<str>>("LoopString"),
    ]
}

fn over<T: PortValue + Saveable + Default + Send>(id: &str) -> NodeType {
    let ports = vec![
        In::<Vec<T>>::declare("queue")
            .needed(Need::AtLoad)
            .described("The items: `a;b;c`, or a key that holds such text or a list."),
        In::<Status>::declare("if_empty")
            .with_default(Status::Success)
            .described("What it returns once no item is left."),
        Out::<T>::declare("value").described("The current item."),
    ];
    NodeType::new(Manifest::new(id, Kind::Decorator, ports), |build| {
        Ok(decorator(Loop::<T> {
            queue: In::new("queue", build.port("queue")),
            if_empty: In::new("if_empty", build.port("if_empty")),
            value: build.port("value"),
            setter: Setter::of_loop(build.scope, build.key_name("value").unwrap_or_default(), T::TYPE),
            left: None,
        }))
    })
    .with_port_edited("if_empty", |port| port.is_lenient = true)
    .described("Runs its child once for each item, one item per tick, and fails as soon as the child does.")
}

struct Loop<T> {
    queue: In<Vec<T>>,
    if_empty: In<Status>,
    value: Key,
    setter: Setter,
    left: Option<VecDeque<T>>,
}

impl<T: PortValue> Loop<T> {
    fn read_queue(&self, cx: &Cx) -> Result<Vec<T>, Stop> {
        cx.get(self.queue).map_err(|stop| {
            let items = cx.value(self.queue.key()).and_then(Value::as_list);
            let is_whole = |item: &&Value| !item.is_number() && item.as_str().is_none();
            match items.and_then(|items| items.iter().find(is_whole)) {
                Some(item) => Stop::fault(format!(
                    "port `queue`: an item is {}; ForEach goes through any list",
                    item.describe()
                )),
                None => stop,
            }
        })
    }
}

impl<T: PortValue + Saveable + Default + Send> Decorator for Loop<T> {
    state! { saved: left; settings: queue, if_empty, value, setter; }

    fn tick(&mut self, was: State, child: &mut Node, cx: &mut Cx) -> Tick {
        if child.state() != State::Running {
            let left = match self.left.take().filter(|_| was != State::Idle) {
                Some(left) => left,
                None => self.read_queue(cx)?.into(),
            };
            let Some(item) = self.left.insert(left).pop_front() else {
                return match cx.get(self.if_empty)? {
                    Status::Failure => cx.fail_because("no item is left"),
                    other => Ok(other),
                };
            };
            cx.write_checked(self.value, item.into_value(), self.setter)?;
        }
        Ok(if child.tick(cx)? == Status::Failure {
            Status::Failure
        } else {
            Status::Running
        })
    }
}

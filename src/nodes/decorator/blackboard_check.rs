//! Format 3's BlackboardCheckInt, BlackboardCheckDouble, BlackboardCheckString and BlackboardCheckBool.

use std::sync::Arc;

use crate::{
    engine::{
        Cx, Decorator, Handle, In, Key, Kind, Manifest, Node, NodeType, Optional, State, Status,
        Tick, decorator,
    },
    nodes::only_in_format_3,
    state,
    value::{PortValue, Value},
};

pub fn types() -> Vec<NodeType> {
    vec![
        check("BlackboardCheckInt", equal::<i64>),
        check("BlackboardCheckDouble", equal::<f64>),
        check("BlackboardCheckString", equal::<Arc<str>>),
        check("BlackboardCheckBool", equal::<bool>),
    ]
}

fn equal<T: PortValue + PartialEq>(a: &Value, b: &Value) -> bool {
    matches!((T::from_value(a), T::from_value(b)), (Ok(a), Ok(b)) if a == b)
}

fn check(id: &str, equal: fn(&Value, &Value) -> bool) -> NodeType {
    let ports = vec![
        Optional::<Value>::declare("value_A").described("One value."),
        Optional::<Value>::declare("value_B").described("The other value."),
        In::<Status>::declare("return_on_mismatch")
            .with_default(Status::Failure)
            .described("What it returns if they differ."),
    ];
    let check = NodeType::new(Manifest::new(id, Kind::Decorator, ports), move |build| {
        let on_mismatch = In::new("return_on_mismatch", build.port("return_on_mismatch"));
        Ok(decorator(Check {
            values: [build.port("value_A"), build.port("value_B")],
            equal,
            on_mismatch,
        }))
    });
    only_in_format_3(check)
        .described("Ticks its child while two values are equal, and halts it once they are not.")
}

struct Check {
    values: [Key; 2],
    equal: fn(&Value, &Value) -> bool,
    on_mismatch: In<Status>,
}

impl Decorator for Check {
    state! { settings: values, equal, on_mismatch; }

    fn tick(&mut self, _: State, child: &mut Node, cx: &mut Cx) -> Tick {
        if matches!(self.values.map(|key| cx.value(key)), [Some(a), Some(b)] if (self.equal)(a, b))
        {
            return child.tick(cx);
        }
        child.reset(cx)?;
        match cx.get(self.on_mismatch)? {
            Status::Failure => cx.fail_because("`value_A` and `value_B` differ"),
            other => Ok(other),
        }
    }
}

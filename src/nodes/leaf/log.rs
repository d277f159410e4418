//! Log.

use std::borrow::Cow;

use crate::{
    engine::{
        Access, Behavior, Bound, Build, Cx, Handle, In, Key, Kind, LogLevel, LogLine, Manifest,
        Need, Node, NodeType, State, Status, Tick,
    },
    script::{Piece, pieces, write_value},
    source::Diagnostic,
    state,
    value::Value,
};

pub fn types() -> Vec<NodeType> {
    let ports = vec![
        In::<Value>::declare("message")
            .needed(Need::AtLoad)
            .described(
                "The text, in which `{key}`, `{key.field}` and `{key:.2}` stand for values. \
                 `{{` and `}}` are braces.",
            ),
        In::<LogLevel>::declare("level")
            .with_default("info")
            .described("`debug`, `info`, `warn`, `error` or `fatal`."),
    ];
    let log = NodeType::new(Manifest::new("Log", Kind::Action, ports), |build| {
        Ok(Box::new(Log {
            parts: parts(build)?,
            level: In::new("level", build.port("level")),
        }))
    });
    vec![log.extension().described(
        "Writes one line to the node's log, and succeeds. Line ends and other control characters \
         are escaped, and the line is cut after 1,000 characters.",
    )]
}

enum Part {
    Text(Box<str>),
    /// With its number of decimals.
    Value(Key, Option<usize>),
}

/// Only the text in the file is searched for keys, and never a value.
fn parts(build: &mut Build) -> Result<Vec<Part>, Diagnostic> {
    let Some(binding) = build.binding("message").cloned() else {
        return Ok(Vec::new());
    };
    if let Bound::Key(key) = binding.bound {
        return Ok(vec![Part::Value(key, None)]);
    }
    let at = build.location("message");
    let part = |piece| match piece {
        Ok(Piece::Text(text)) => Ok(Part::Text(text.into())),
        Ok(Piece::Place("", _)) => Err("`{}` names no key".to_owned()),
        Ok(Piece::Place(name, decimals)) => Ok(Part::Value(
            build.input(name, binding.attribute, Access::Read),
            decimals,
        )),
        Err(why) => Err(why),
    };
    let parts = pieces(binding.text).map(part).collect::<Result<_, _>>();
    parts.map_err(|why| {
        let problem = Diagnostic::error("bad-literal", why).at(at);
        problem.help("write a value as {key} or {key:.2}, and a brace as {{ or }}")
    })
}

struct Log {
    parts: Vec<Part>,
    level: In<LogLevel>,
}

impl Behavior for Log {
    state! { settings: parts, level; }

    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        let mut line = String::new();
        for part in &self.parts {
            let value;
            let text = match part {
                Part::Text(text) => Cow::Borrowed(&**text),
                Part::Value(key, decimals) => {
                    value = cx.get(In::<Value>::new("message", *key))?;
                    // A line of the log is no reason to stop a robot.
                    write_value(&value, *decimals, 4 * LogLine::MAX_CHARACTERS)
                        .unwrap_or_else(|_| value.describe().into())
                }
            };
            line.extend(text.chars().take(LogLine::MAX_CHARACTERS + 1));
        }
        cx.log(cx.get(self.level)?, &line);
        Ok(Status::Success)
    }
}

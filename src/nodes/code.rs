//! A port that holds a script.

use std::sync::Arc;

use crate::{
    engine::{Behavior, Build, Cx, Direction, Faulty, Handle, In, Need, Port, ScopeId, Stop},
    script::Script,
    source::Diagnostic,
};

pub struct Code {
    script: Script,
    /// For `{key}`, whose text can change.
    source: Option<Box<KeySource>>,
}

struct KeySource {
    port: In<Arc<str>>,
    scope: ScopeId,
    parsed: Arc<str>,
}

impl Code {
    pub fn port(name: &'static str, description: &str) -> Port {
        Port::new::<Arc<str>>(name, Direction::Input)
            .needed(Need::AtLoad)
            .described(description)
    }

    /// Whether the port is there but empty, as editors leave it. BehaviorTree.CPP loads that.
    pub fn warn_if_empty(port: &str, build: &mut Build) -> bool {
        let is_empty = build.literal(port) == Some("");
        if is_empty {
            let problem = Diagnostic::warning("bad-script", "this script is empty");
            let at = build.location(port);
            build.report(problem.at(at).help("write the script, or remove the node"));
        }
        is_empty
    }

    /// Stands in for a node whose test is empty.
    pub fn nothing_to_test() -> Box<dyn Behavior> {
        Box::new(Faulty("its script is empty".into()))
    }

    pub fn new(port: &'static str, build: &mut Build) -> Result<Self, Diagnostic> {
        if let Some(attribute) = build
            .element
            .attribute(port)
            .filter(|_| build.literal(port).is_some())
        {
            return Ok(Self {
                script: build.script(attribute)?,
                source: None,
            });
        }
        let (key, at) = (build.port(port), build.location(port));
        let Some(parsed) = build
            .workshop
            .blackboard
            .value(key)
            .and_then(|value| value.as_str())
            .map(Arc::<str>::from)
        else {
            return Err(Diagnostic::error("bad-script", "this key holds no script when the tree is loaded")
                .at(at)
                .help("write the script here without braces, or pass it as a constant of the SubTree call"));
        };
        let script = build.parse_script(&parsed).map_err(|error| {
            Diagnostic::error("bad-script", error.message)
                .at(at)
                .help(error.help)
        })?;
        build.note_script(&script, None);
        let source = KeySource {
            port: In::new(port, key),
            scope: build.scope,
            parsed,
        };
        Ok(Self {
            script,
            source: Some(Box::new(source)),
        })
    }

    #[inline(always)]
    pub fn run(&mut self, cx: &mut Cx) -> Result<(), Stop> {
        self.current(cx)?.run(cx).map_err(Stop::fault)
    }

    #[inline(always)]
    pub fn test(&mut self, cx: &mut Cx) -> Result<bool, Stop> {
        self.current(cx)?.test(cx).map_err(Stop::fault)
    }

    #[inline]
    fn current(&mut self, cx: &mut Cx) -> Result<&Script, Stop> {
        if let Some(source) = &mut self.source {
            source.refresh(&mut self.script, cx)?;
        }
        Ok(&self.script)
    }
}

impl KeySource {
    #[cold]
    fn refresh(&mut self, script: &mut Script, cx: &mut Cx) -> Result<(), Stop> {
        let text = cx.get(self.port)?;
        if text != self.parsed {
            *script = cx.parse_script(self.scope, &text)?;
            self.parsed = text;
        }
        Ok(())
    }
}

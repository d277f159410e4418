//! A host program with the code that it loads. It is started again when a run has spoiled it.

use std::{
    ffi::OsString,
    process::Command,
    sync::{Arc, Mutex},
    time::Duration,
};

use super::{
    Settings,
    description::Description,
    frame::{Header, kind, record},
    process::Process,
};
use crate::{runtime::lock, source::Diagnostic, value::Value};

const PROTOCOL: i64 = 1;
/// Loading is no tick, and large libraries take their time.
const LOAD_TIMEOUT: Duration = Duration::from_secs(30);

/// How to start a host.
pub struct Launch {
    /// For messages, such as "the C++ host".
    pub title: String,
    pub program: OsString,
    pub arguments: Vec<OsString>,
    pub environment: Vec<(&'static str, &'static str)>,
    /// What it loads, in order.
    pub files: Vec<File>,
}

pub struct File {
    pub name: String,
    /// It was only found in a folder, so it need not define nodes.
    pub is_optional: bool,
}

pub struct Program {
    launch: Launch,
    settings: Settings,
    /// What it said of itself at first. Trees have been checked against that.
    described: Value,
    pub mirrors_all_keys: bool,
    checks_literals: bool,
    process: Mutex<Option<Arc<Process>>>,
}

impl Program {
    pub fn start(
        launch: Launch,
        settings: Settings,
    ) -> Result<(Arc<Self>, Description), Diagnostic> {
        let refuse = |why| Diagnostic::error("bad-plugin", why);
        let (process, described) = run(&launch, &settings).map_err(refuse)?;
        let description = Description::read(&described).map_err(|why| {
            refuse(format!(
                "{} describes its nodes wrongly: {why}",
                launch.title
            ))
        })?;
        let program = Self {
            launch,
            settings,
            described,
            mirrors_all_keys: description.mirrors_all_keys,
            checks_literals: description.checks_literals,
            process: Mutex::new(Some(Arc::new(process))),
        };
        Ok((Arc::new(program), description))
    }

    pub fn timeout(&self) -> Duration {
        (self.settings.timeout)()
    }

    /// Why `text` is no literal for that port. A host that cannot be asked has no objection.
    pub fn objection_to(&self, id: &str, port: &str, text: &str) -> Option<String> {
        let process = self.checks_literals.then(|| self.process())?.ok()?;
        let literal = [("id", id), ("port", port), ("text", text)];
        let literal = record(literal.map(|(name, text)| (name, text.into())));
        let header = Header::of(kind::CHECK_LITERAL);
        process.ask(header, Some(&literal), self.timeout()).err()
    }

    /// The process for a new run.
    pub fn process(&self) -> Result<Arc<Process>, String> {
        let mut current = lock(&self.process);
        if let Some(process) = current.take().filter(|it| it.is_fit_for_a_run()) {
            return Ok(current.insert(process).clone());
        }
        let (process, described) = run(&self.launch, &self.settings)?;
        if described != self.described {
            let title = &self.launch.title;
            return Err(format!(
                "{title} was started again, and its nodes or ports have changed; reload the files"
            ));
        }
        Ok(current.insert(Arc::new(process)).clone())
    }
}

fn run(launch: &Launch, settings: &Settings) -> Result<(Process, Value), String> {
    let Launch { title, program, .. } = launch;
    let mut command = Command::new(program);
    command.args(&launch.arguments);
    command.envs(launch.environment.iter().copied());
    let mut hello = vec![("protocol", Value::Int(PROTOCOL))];
    if let Some(ros) = &settings.ros {
        command.args(&ros.arguments);
        let parameters = ros.parameters.iter();
        let parameters = record(parameters.map(|(name, value)| (&**name, value.clone())));
        let node_name = ros.node_name.as_str().into();
        let ros = record([("node_name", node_name), ("parameters", parameters)]);
        hello.push(("ros", ros));
    } else {
        // Without a robot this is `btx`, whose standard output other programs read.
        command.stdout(std::io::stderr());
    }
    let process = Process::spawn(title, command)
        .map_err(|error| format!("cannot start {}: {error}", program.display()))?;
    let timeout = (settings.timeout)().max(LOAD_TIMEOUT);
    let ask = |kind, detail: Option<Value>| process.ask(Header::of(kind), detail.as_ref(), timeout);
    ask(kind::HELLO, Some(record(hello))).map_err(|why| format!("cannot use {title}: {why}"))?;
    for File { name, is_optional } in &launch.files {
        let file = record([
            ("name", name.as_str().into()),
            ("optional", Value::Bool(*is_optional)),
        ]);
        ask(kind::LOAD, Some(file)).map_err(|why| format!("cannot load {name}: {why}"))?;
    }
    let described = ask(kind::DESCRIBE, None)?.unwrap_or_else(|| record([]));
    Ok((process, described))
}

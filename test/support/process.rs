//! Child processes that are watched through their output and never outlive their test.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::wait::{PATIENCE, wait_within};

/// How much of a process's output a failing test shows.
const SHOWN_LINES: usize = 80;
const SHOWN_COLUMNS: usize = 400;

#[derive(Clone, Copy, Debug)]
pub enum Signal {
    Int,
    Term,
    Kill,
    Stop,
    Cont,
}

/// What a process holds, for leak tests.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub resident_kb: usize,
    pub peak_kb: usize,
    /// Resident, without the mapped files, which the kernel pages in and out as it likes.
    pub private_kb: usize,
    pub threads: usize,
    pub open_files: usize,
}

#[derive(Default)]
struct Output {
    /// Both streams, in order of arrival.
    lines: Vec<String>,
    /// The lines that are JSON objects.
    events: Vec<Value>,
    closed_streams: usize,
}

#[derive(Default)]
struct Capture {
    output: Mutex<Output>,
    grew: Condvar,
}

impl Capture {
    fn follow(self: &Arc<Self>, stream: impl Read + Send + 'static) {
        let capture = Arc::clone(self);
        std::thread::spawn(move || {
            for line in BufReader::new(stream).split(b'\n').map_while(Result::ok) {
                let event = serde_json::from_slice(&line).ok().filter(Value::is_object);
                let mut output = lock(&capture.output);
                output.events.extend(event);
                output.lines.push(String::from_utf8_lossy(&line).into());
                capture.grew.notify_all();
            }
            lock(&capture.output).closed_streams += 1;
            capture.grew.notify_all();
        });
    }
}

/// A failing test must still be able to show the output.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A child process. Dropping it kills it and its descendants, and shows its output if the test failed.
pub struct Process {
    name: String,
    pid: u32,
    child: Mutex<Child>,
    stdin: Mutex<ChildStdin>,
    capture: Arc<Capture>,
    requests: AtomicU64,
}

impl Process {
    #[track_caller]
    pub fn spawn(name: &str, command: &mut Command) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap_or_else(|error| panic!("cannot start {:?}: {error}", command.get_program()));
        let capture = Arc::new(Capture::default());
        capture.follow(child.stdout.take().unwrap());
        capture.follow(child.stderr.take().unwrap());
        Self {
            name: name.to_owned(),
            pid: child.id(),
            stdin: Mutex::new(child.stdin.take().unwrap()),
            child: Mutex::new(child),
            capture,
            requests: AtomicU64::new(0),
        }
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    pub fn is_running(&self) -> bool {
        matches!(lock(&self.child).try_wait(), Ok(None))
    }

    #[track_caller]
    pub fn signal(&self, signal: Signal) {
        assert!(self.is_running(), "{} ended before {signal:?}", self.name);
        send_signal(signal, self.pid);
        if matches!(signal, Signal::Stop) {
            // Its threads go on until one of them has been scheduled to stop the rest.
            wait_within(PATIENCE, "every thread to stop", || {
                let threads = fs::read_dir(format!("/proc/{}/task", self.pid)).unwrap();
                let stat = |thread: fs::DirEntry| fs::read_to_string(thread.path().join("stat"));
                let mut stats = threads.flatten().flat_map(stat);
                stats.all(|stat| stat.contains(") T ")).then_some(())
            });
        }
    }

    /// Waits for the end, and for all the output. Death by signal N gives -N.
    #[track_caller]
    pub fn wait(&self) -> i32 {
        self.wait_within(PATIENCE)
    }

    /// [`Self::wait`] with a limit of its own.
    #[track_caller]
    pub fn wait_within(&self, limit: Duration) -> i32 {
        let status = wait_within(limit, &format!("{} to exit", self.name), || {
            lock(&self.child).try_wait().unwrap()
        });
        self.watch("the end of the output", |output| {
            (output.closed_streams == 2).then_some(())
        });
        status.code().unwrap_or_else(|| -status.signal().unwrap())
    }

    /// Standard output and standard error so far.
    pub fn output(&self) -> String {
        lock(&self.capture.output).lines.join("\n")
    }

    /// The first line that contains `text`.
    #[track_caller]
    pub fn wait_for_line(&self, text: &str) -> String {
        self.wait_for_lines(text, 1).remove(0)
    }

    /// The first `count` lines that contain `text`.
    #[track_caller]
    pub fn wait_for_lines(&self, text: &str, count: usize) -> Vec<String> {
        self.watch(&format!("{count} line(s) with {text:?}"), |output| {
            let matching = output.lines.iter().filter(|line| line.contains(text));
            let found: Vec<String> = matching.take(count).cloned().collect();
            (found.len() == count).then_some(found)
        })
    }

    /// The JSON objects printed so far, one to a line, that `wanted` accepts.
    pub fn events(&self, wanted: impl Fn(&Value) -> bool) -> Vec<Value> {
        let output = lock(&self.capture.output);
        let events = output.events.iter().filter(|event| wanted(event));
        events.cloned().collect()
    }

    /// The first JSON object that `wanted` accepts. It sees each once, oldest first.
    #[track_caller]
    pub fn wait_for_event(&self, what: &str, mut wanted: impl FnMut(&Value) -> bool) -> Value {
        let mut seen = 0;
        self.watch(what, |output| {
            let unseen = &output.events[std::mem::replace(&mut seen, output.events.len())..];
            unseen.iter().find(|event| wanted(event)).cloned()
        })
    }

    #[track_caller]
    pub fn send_line(&self, line: &str) {
        let sent = lock(&self.stdin).write_all(format!("{line}\n").as_bytes());
        assert!(sent.is_ok(), "{} no longer reads its input", self.name);
    }

    /// Calls the method `op` of a script that runs `Fixture.serve`, and returns its answer.
    #[track_caller]
    pub fn request(&self, op: &str, arguments: Value) -> Value {
        let id = self.requests.fetch_add(1, Ordering::Relaxed);
        let request = serde_json::json!({"id": id, "op": op, "arguments": arguments}).to_string();
        self.send_line(&request);
        let mut reply = self.wait_for_event(&request, |event| event["reply_to"] == id);
        assert!(reply["error"].is_null(), "{request}: {}", reply["error"]);
        reply["value"].take()
    }

    pub fn usage(&self) -> Usage {
        Usage::of(self.pid)
    }

    /// Its child that cancels the goals if it is killed.
    pub fn guardian(&self) -> Option<u32> {
        let name = |pid: &u32| fs::read_to_string(format!("/proc/{pid}/comm")).unwrap_or_default();
        descendants(self.pid)
            .into_iter()
            .find(|pid| name(pid) == "bt-guardian\n")
    }

    /// SIGKILL, without the delay of a shell.
    pub fn kill(&self) {
        lock(&self.child).kill().unwrap();
    }

    #[track_caller]
    fn watch<T>(&self, what: &str, mut look: impl FnMut(&Output) -> Option<T>) -> T {
        let deadline = Instant::now() + PATIENCE;
        let name = &self.name;
        let mut output = lock(&self.capture.output);
        loop {
            if let Some(found) = look(&output) {
                return found;
            }
            assert!(output.closed_streams < 2, "{name} ended without {what}");
            let left = deadline.saturating_duration_since(Instant::now());
            assert!(!left.is_zero(), "waited {PATIENCE:?} on {name} for {what}");
            output = self.capture.grew.wait_timeout(output, left).unwrap().0;
        }
    }

    fn show_output(&self) {
        let lines = &lock(&self.capture.output).lines;
        let hidden = lines.len().saturating_sub(SHOWN_LINES);
        eprintln!("---- {} (after {hidden} earlier lines) ----", self.name);
        for line in &lines[hidden..] {
            eprintln!("{line:.SHOWN_COLUMNS$}");
        }
    }
}

impl Usage {
    pub fn of(pid: u32) -> Self {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        let number = |key: &str| {
            let rest = status.lines().find_map(|line| line.strip_prefix(key));
            rest.unwrap().trim_end_matches("kB").trim().parse().unwrap()
        };
        let files = fs::read_dir(format!("/proc/{pid}/fd")).unwrap();
        Self {
            resident_kb: number("VmRSS:"),
            peak_kb: number("VmHWM:"),
            private_kb: number("RssAnon:"),
            threads: number("Threads:"),
            open_files: files.count(),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.is_running() {
            let orphans = descendants(self.pid);
            let mut child = lock(&self.child);
            let _ = child.kill();
            orphans
                .into_iter()
                .for_each(|pid| send_signal(Signal::Kill, pid));
            let _ = child.wait();
        }
        if std::thread::panicking() {
            self.show_output();
        }
    }
}

/// Children stay in the test's process group so that Ctrl-C reaches them, hence this walk.
fn descendants(pid: u32) -> Vec<u32> {
    let tasks = fs::read_dir(format!("/proc/{pid}/task")).into_iter();
    let children: String = (tasks.flatten().flatten())
        .filter_map(|task| fs::read_to_string(task.path().join("children")).ok())
        .collect();
    (children.split_whitespace().flat_map(str::parse))
        .flat_map(|child| descendants(child).into_iter().chain([child]))
        .collect()
}

/// A negative `pid` is a process group.
pub fn send_signal(signal: Signal, pid: impl Into<i64>) {
    let name = format!("{signal:?}").to_uppercase();
    let mut kill = Command::new("sh");
    kill.args(["-c", &format!("kill -s {name} -- {}", pid.into())]);
    kill.output().expect("sh runs");
}

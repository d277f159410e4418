//! One run of a host program, and the socket on which it answers.

use std::{
    io::{self, BufReader, ErrorKind, IoSlice, Read, Write},
    mem::MaybeUninit,
    net::Shutdown,
    os::{
        fd::{AsFd, OwnedFd},
        unix::{net::UnixStream, process::CommandExt},
    },
    process::{Child, Command, ExitStatus},
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc,
    },
    task::Waker,
    thread,
    time::{Duration, Instant},
};

use foldhash::HashMap;
use rustix::{
    net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg},
    process::{Pid, Signal, kill_process_group},
};

use super::frame::{self, Header, Malformed, Reader, Released, Writer, kind};
use crate::{
    runtime::{lock, spawn_thread},
    value::Value,
};

/// How long a host may take to exit by itself.
const GRACE: Duration = Duration::from_secs(2);

/// By the number of their tree.
type Wakers = Arc<Mutex<HashMap<u32, Waker>>>;

/// Dropping it ends the process.
pub struct Process {
    /// For messages, such as "the C++ host".
    title: String,
    channel: Mutex<Channel>,
    turn: Mutex<()>,
    is_spoiled: AtomicBool,
    is_used: AtomicBool,
    pub released: Released,
    pub wakers: Wakers,
}

struct Channel {
    child: Child,
    socket: BufReader<UnixStream>,
    bytes: Vec<u8>,
    timeout: Duration,
    /// Why it answers no more.
    end: Option<String>,
}

/// Why an exchange broke off.
enum Break {
    Io(io::Error),
    Protocol(String),
}

impl From<io::Error> for Break {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<Malformed> for Break {
    fn from(_: Malformed) -> Self {
        Self::Protocol("sent something that is not in the protocol".into())
    }
}

pub struct Reply {
    pub header: Header,
    pub detail: Option<Value>,
}

impl Reply {
    /// The reason for a FAILURE or an error.
    pub fn text(&self) -> &str {
        let text = self.detail.as_ref().and_then(Value::as_str);
        text.unwrap_or_else(|| self.field("reason"))
    }

    /// How an error came about, if the host says so.
    pub fn trace(&self) -> &str {
        self.field("trace")
    }

    fn field(&self, name: &str) -> &str {
        let Some(Value::Record(record)) = &self.detail else {
            return "";
        };
        record.get(name).and_then(Value::as_str).unwrap_or_default()
    }
}

/// The blackboard's part in an exchange.
pub trait Changes {
    fn write(&mut self, _frame: &mut Writer) {}

    fn read(&mut self, _frame: &mut Reader) -> Result<(), Malformed> {
        Ok(())
    }
}

impl Changes for () {}

impl Process {
    pub fn spawn(title: &str, mut command: Command) -> io::Result<Self> {
        let (socket, their_socket) = UnixStream::pair()?;
        let (wake_ups, their_wake_ups) = UnixStream::pair()?;
        pass_socket(&socket, their_wake_ups)?;
        // In a group of its own, so that Ctrl-C leaves it alive to halt its nodes.
        command.stdin(OwnedFd::from(their_socket)).process_group(0);
        let wakers = Wakers::default();
        let (sender, spawned) = mpsc::sync_channel(1);
        let woken = wakers.clone();
        // A host may ask Linux to kill it with its parent, which means with this very thread.
        spawn_thread("host", move || {
            let _ = sender.send(command.spawn());
            drop(command);
            forward_wake_ups(wake_ups, &woken);
        })?;
        let channel = Channel {
            child: spawned.recv().map_err(io::Error::other)??,
            socket: BufReader::new(socket),
            bytes: Vec::new(),
            timeout: Duration::ZERO,
            end: None,
        };
        Ok(Self {
            title: title.into(),
            channel: Mutex::new(channel),
            turn: Mutex::default(),
            is_spoiled: false.into(),
            is_used: false.into(),
            released: Released::default(),
            wakers,
        })
    }

    /// Keeps other trees out until a call has ended, with all the calls nested in it.
    pub fn take_turn(&self) -> MutexGuard<'_, ()> {
        lock(&self.turn)
    }

    /// Whether a tree has been opened in it.
    pub fn is_used(&self) -> bool {
        self.is_used.load(Relaxed)
    }

    pub fn mark_as_used(&self) {
        self.is_used.store(true, Relaxed);
    }

    /// Keeps later runs from using it.
    pub fn spoil(&self) {
        self.is_spoiled.store(true, Relaxed);
    }

    /// Whether it has been found dead, or has been killed.
    pub fn has_ended(&self) -> bool {
        lock(&self.channel).end.is_some()
    }

    pub fn is_fit_for_a_run(&self) -> bool {
        !self.is_spoiled.load(Relaxed) && matches!(lock(&self.channel).child.try_wait(), Ok(None))
    }

    /// A call that concerns no node. The error is the host's own words, or what became of it.
    pub fn ask(
        &self,
        header: Header,
        detail: Option<&Value>,
        timeout: Duration,
    ) -> Result<Option<Value>, String> {
        let _turn = self.take_turn();
        let reply = self.exchange(header, detail, &mut (), timeout)?;
        match reply.header.kind {
            kind::DONE => Ok(reply.detail),
            kind::ERROR => Err(reply.text().into()),
            _ => Err(self.kill_as_malformed()),
        }
    }

    /// Sends one frame and reads one. After an error the process is gone.
    pub fn exchange(
        &self,
        header: Header,
        detail: Option<&Value>,
        changes: &mut impl Changes,
        timeout: Duration,
    ) -> Result<Reply, String> {
        let mut channel = lock(&self.channel);
        if let Some(end) = &channel.end {
            return Err(end.clone());
        }
        let exchanged = channel.exchange(header, detail, changes, timeout, &self.released);
        exchanged.map_err(|broken| self.end(&mut channel, broken))
    }

    pub fn kill_as_late(&self) -> String {
        self.end(
            &mut lock(&self.channel),
            Break::Io(ErrorKind::WouldBlock.into()),
        )
    }

    pub fn kill_as_malformed(&self) -> String {
        self.end(&mut lock(&self.channel), Malformed.into())
    }

    /// `why` goes on from the host's title.
    pub fn kill(&self, why: &str) {
        self.end(&mut lock(&self.channel), Break::Protocol(why.into()));
    }

    #[cold]
    fn end(&self, channel: &mut Channel, broken: Break) -> String {
        self.spoil();
        let has_hung_up = matches!(&broken, Break::Io(it) if it.kind() != ErrorKind::WouldBlock);
        // Nobody's goals should wait long for a process that has only closed its socket.
        let grace = if has_hung_up {
            GRACE / 4
        } else {
            Duration::ZERO
        };
        let why = match (channel.reap(grace), broken) {
            (_, Break::Protocol(why)) => why,
            (Some(status), _) => format!("has ended ({status})"),
            (None, _) if has_hung_up => "closed its socket".into(),
            (None, _) => format!(
                "did not answer within {} s (host_timeout), and was killed",
                channel.timeout.as_secs_f64()
            ),
        };
        let end = channel.end.get_or_insert(format!("{} {why}", self.title));
        end.clone()
    }
}

impl Channel {
    fn exchange(
        &mut self,
        header: Header,
        detail: Option<&Value>,
        changes: &mut impl Changes,
        timeout: Duration,
        released: &Released,
    ) -> Result<Reply, Break> {
        let mut socket = self.socket.get_ref();
        if std::mem::replace(&mut self.timeout, timeout) != timeout {
            let timeout = Some(timeout.max(Duration::from_millis(1)));
            socket.set_read_timeout(timeout)?;
            socket.set_write_timeout(timeout)?;
        }
        let mut writer = Writer::new(&mut self.bytes, released, header, detail);
        changes.write(&mut writer);
        socket.write_all(writer.finish().map_err(Break::Protocol)?)?;

        let mut length = [0; 4];
        self.socket.read_exact(&mut length)?;
        let length = frame::checked_length(u32::from_le_bytes(length) as usize);
        self.bytes.resize(length.map_err(Break::Protocol)?, 0);
        self.socket.read_exact(&mut self.bytes)?;
        let mut reader = Reader::new(&self.bytes, released);
        let (header, detail) = (reader.header()?, reader.detail()?);
        changes.read(&mut reader)?;
        Ok(Reply { header, detail })
    }

    /// How it ended, if it did so by itself within `grace`. Otherwise it is killed.
    fn reap(&mut self, grace: Duration) -> Option<ExitStatus> {
        let began = Instant::now();
        loop {
            if let Some(status) = self.child.try_wait().ok()? {
                return Some(status);
            }
            if began.elapsed() >= grace {
                let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
                let _ = self.child.kill().and_then(|()| self.child.wait());
                return None;
            }
            thread::sleep(Duration::from_millis(1));
        }
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        let _ = self.socket.get_ref().shutdown(Shutdown::Both);
        self.reap(GRACE);
    }
}

/// Sends one byte that carries `passed`.
fn pass_socket(socket: &UnixStream, passed: UnixStream) -> io::Result<()> {
    let descriptors = [passed.as_fd()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut rights = SendAncillaryBuffer::new(&mut space);
    rights.push(SendAncillaryMessage::ScmRights(&descriptors));
    sendmsg(
        socket,
        &[IoSlice::new(b"w")],
        &mut rights,
        SendFlags::empty(),
    )?;
    Ok(())
}

/// The host's end is a wake-up too, so that the next tick finds it out.
fn forward_wake_ups(mut socket: UnixStream, wakers: &Wakers) {
    loop {
        let read = socket.read(&mut [0; 256]).map_err(|error| error.kind());
        lock(wakers).values().for_each(Waker::wake_by_ref);
        if !matches!(read, Ok(1..) | Err(ErrorKind::Interrupted)) {
            return;
        }
    }
}

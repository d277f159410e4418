//! Groot2's live protocol. Each port and each client has a thread, which costs less for each
//! request than an event loop does. They meet the tick only through a feed.

mod answers;
mod zmtp;

use std::{
    io,
    net::{Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use rustix::net::sockopt::{Timeout, set_socket_timeout};

use self::{answers::Answers, zmtp::Connection};
use crate::{
    record::{Feed, Tap, feed},
    runtime::{lock, spawn_thread},
};

const MAX_CLIENTS: usize = 16;
/// How long a client may take to greet, or to accept a piece of an answer.
const PATIENCE: Duration = Duration::from_secs(10);
/// A client that has vanished must not keep its place. One that is only quiet reconnects.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

/// Answers Groot2 until it is dropped.
pub(crate) struct Groot2 {
    _ports: (Port, Option<Port>),
}

impl Groot2 {
    /// Listens on `address`, and shows what the returned observer sees.
    pub fn listen(address: SocketAddr) -> io::Result<(Self, Tap)> {
        let (tap, feed) = feed();
        let answers = Arc::new(Mutex::new(Answers::new(feed)));
        let requests = Port::open(address, Some(answers))?;
        // Clients subscribe to breakpoints on the next port. None is ever announced, so all is
        // well if that port is taken.
        let next = address.port().checked_add(1);
        let notices = next.and_then(|port| Port::open((address.ip(), port).into(), None).ok());
        let _ports = (requests, notices);
        Ok((Self { _ports }, tap))
    }
}

struct Port {
    shared: Arc<Listener>,
    thread: Option<JoinHandle<()>>,
}

struct Listener {
    socket: TcpListener,
    /// Without them it only keeps its clients subscribed.
    answers: Option<Arc<Mutex<Answers>>>,
    is_closing: AtomicBool,
}

impl Port {
    fn open(address: SocketAddr, answers: Option<Arc<Mutex<Answers>>>) -> io::Result<Self> {
        let socket = TcpListener::bind(address)?;
        // Each request catches up, so this only keeps the feed from filling while none comes.
        let period = answers.as_ref().map(|_| Feed::PERIOD);
        set_socket_timeout(&socket, Timeout::Recv, period)?;
        let shared = Arc::new(Listener {
            socket,
            answers,
            is_closing: AtomicBool::new(false),
        });
        let listener = shared.clone();
        let thread = Some(spawn_thread("bt-groot2", move || listener.serve())?);
        Ok(Self { shared, thread })
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        self.shared.is_closing.store(true, SeqCst);
        // This ends the wait for a client.
        if rustix::net::shutdown(&self.shared.socket, rustix::net::Shutdown::Both).is_ok() {
            // A panic there has been printed already.
            let _ = self.thread.take().map(JoinHandle::join);
        }
    }
}

impl Listener {
    /// An error ends the connection that it happens on, and nothing else.
    fn serve(&self) {
        let mut clients = Vec::<Weak<TcpStream>>::new();
        while !self.is_closing.load(SeqCst) {
            self.answers.iter().for_each(|it| lock(it).catch_up());
            let stream = match self.socket.accept() {
                Ok((stream, _)) => Arc::new(stream),
                Err(error) => {
                    // Such as having too many open files, which may pass.
                    if error.kind() != io::ErrorKind::WouldBlock && !self.is_closing.load(SeqCst) {
                        thread::sleep(Feed::PERIOD);
                    }
                    continue;
                }
            };
            clients.retain(|client| client.strong_count() > 0);
            if clients.len() < MAX_CLIENTS {
                clients.push(Arc::downgrade(&stream));
                let answers = self.answers.clone();
                let _ = spawn_thread("bt-groot2", move || {
                    _ = converse(&stream, answers.as_deref())
                });
            }
        }
        for client in clients.iter().filter_map(Weak::upgrade) {
            let _ = client.shutdown(Shutdown::Both);
        }
    }
}

fn converse(stream: &TcpStream, answers: Option<&Mutex<Answers>>) -> io::Result<()> {
    stream.set_write_timeout(Some(PATIENCE))?;
    stream.set_read_timeout(Some(PATIENCE))?;
    let mut connection = Connection::greet(stream, answers.map_or("PUB", |_| "REP"))?;
    stream.set_read_timeout(Some(LONGEST_SILENCE))?;
    loop {
        let request = connection.receive()?;
        if let Some(answers) = answers {
            let reply = lock(answers).reply_to(request.frames.as_deref());
            connection.reply(&request, &reply)?;
        }
    }
}

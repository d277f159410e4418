//! Groot2's live protocol. It has a thread of its own, and meets the tick only through a feed.

mod answers;
mod zmtp;

use std::{
    io,
    net::SocketAddr,
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::{
    net::{TcpListener, TcpStream},
    sync::{Notify, oneshot},
    task::JoinSet,
    time::{sleep, timeout},
};

use self::{answers::Answers, zmtp::Connection};
use super::service::Service;
use crate::{
    record::{Feed, Tap, feed},
    runtime::lock,
};

const MAX_CLIENTS: usize = 16;
/// How long a client may take to greet, or to accept an answer.
const PATIENCE: Duration = Duration::from_secs(10);
/// A client that has vanished must not keep its place. One that is only quiet reconnects.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);
/// Each request catches up, so this only keeps the feed from filling while none comes.
const CATCH_UP_PERIOD: Duration = Duration::from_millis(100);

/// Answers Groot2 until it is dropped.
pub(crate) struct Groot2 {
    _service: Service,
}

impl Groot2 {
    /// Listens on `address`, and shows what the returned observer sees.
    pub fn listen(address: SocketAddr) -> io::Result<(Self, Tap)> {
        let runtime = Service::runtime()?;
        let requests = runtime.block_on(TcpListener::bind(address))?;
        // Clients subscribe to breakpoints on the next port. None is ever announced, so all is
        // well if that port is taken.
        let next = address.port().checked_add(1);
        let notices = next.and_then(|port| {
            runtime
                .block_on(TcpListener::bind((address.ip(), port)))
                .ok()
        });
        let (tap, feed) = feed();
        let serving = move |stop| serve(requests, notices, feed, stop);
        let _service = Service::spawn("bt-groot2", runtime, serving)?;
        Ok((Self { _service }, tap))
    }
}

async fn serve(
    requests: TcpListener,
    notices: Option<TcpListener>,
    feed: Feed,
    stop: oneshot::Receiver<()>,
) {
    let answers = Arc::new(Mutex::new(Answers::new(feed)));
    let asked = Arc::new(Notify::new());
    let follow = async {
        loop {
            lock(&answers).catch_up();
            while timeout(CATCH_UP_PERIOD, asked.notified()).await.is_ok() {}
        }
    };
    if let Some(notices) = notices {
        tokio::spawn(accept(notices, keep_subscribed));
    }
    tokio::select! {
        _ = stop => {}
        () = follow => {}
        () = accept(requests, |stream| answer(stream, answers.clone(), asked.clone())) => {}
    }
}

/// An error ends the connection that it happens on, and nothing else.
async fn accept<F>(listener: TcpListener, converse: impl Fn(TcpStream) -> F)
where
    F: Future<Output = io::Result<()>> + Send + 'static,
{
    let mut clients = JoinSet::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Such as having too many open files, which may pass.
            sleep(Feed::PERIOD).await;
            continue;
        };
        while clients.try_join_next().is_some() {}
        if clients.len() < MAX_CLIENTS {
            clients.spawn(converse(stream));
        }
    }
}

async fn answer(
    stream: TcpStream,
    answers: Arc<Mutex<Answers>>,
    asked: Arc<Notify>,
) -> io::Result<()> {
    let mut connection = timeout(PATIENCE, Connection::greet(stream, "REP")).await??;
    loop {
        let request = timeout(LONGEST_SILENCE, connection.receive()).await??;
        let reply = lock(&answers).reply_to(request.frames.as_deref());
        asked.notify_one();
        timeout(PATIENCE, connection.reply(&request, &reply)).await??;
    }
}

async fn keep_subscribed(stream: TcpStream) -> io::Result<()> {
    let mut connection = timeout(PATIENCE, Connection::greet(stream, "PUB")).await??;
    loop {
        timeout(LONGEST_SILENCE, connection.receive()).await??;
    }
}

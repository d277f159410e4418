//! The live viewer's server. It has a thread of its own, and meets the tick only through a feed.

mod connection;
mod routes;
mod steady;

use std::{
    io::{self, Write},
    net::SocketAddr,
    sync::{Arc, Mutex},
    thread::JoinHandle,
    time::Duration,
};

use tokio::{
    net::{TcpListener, TcpStream},
    runtime::Builder,
    sync::{Semaphore, oneshot, watch},
    task::{JoinSet, yield_now},
    time::{sleep, timeout},
};

use self::{
    connection::{Answer, Connection},
    routes::{MAX_PAGES, Site},
    steady::Steady,
};
use super::history::History;
use crate::{
    record::{Feed, Tap, feed},
    runtime::{BoxedFuture, lock, spawn_thread},
};

const TIMELINE_BYTES: usize = 8 << 20;
const MAX_CONNECTIONS: usize = 64;
/// How long the program's exit waits for pages to receive the end of the run.
const FAREWELL: Duration = Duration::from_millis(250);

/// Tells why the run stands still, which no event can.
type Standstill = Box<dyn Fn() -> Option<String> + Send + Sync>;

/// Serves the viewer until it is dropped.
pub(crate) struct Viewer(Option<(oneshot::Sender<()>, JoinHandle<()>)>);

impl Viewer {
    /// Listens on `address`, and shows what the returned observer sees.
    pub fn listen(address: SocketAddr, standstill: Standstill) -> io::Result<(Self, Tap)> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let listener = runtime.block_on(TcpListener::bind(address))?;
        let site = Arc::new(Site {
            history: Mutex::new(History::new(TIMELINE_BYTES)),
            standstill,
            is_closing: watch::Sender::new(false),
            pages: Semaphore::new(MAX_PAGES),
            session: uuid::Uuid::new_v4().to_string(),
            is_on_loopback: address.ip().to_canonical().is_loopback(),
        });
        let (tap, feed) = feed();
        let (stop, stopped) = oneshot::channel();
        let thread = spawn_thread("bt-viewer", move || {
            runtime.block_on(serve(listener, site, feed, stopped))
        })?;
        Ok((Self(Some((stop, thread))), tap))
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            // A panic there has been printed already.
            let _ = thread.join();
        }
    }
}

async fn serve(
    listener: TcpListener,
    site: Arc<Site>,
    mut feed: Feed,
    mut stop: oneshot::Receiver<()>,
) {
    let follow = async {
        let (mut is_last, mut steady) = (false, Steady::default());
        while !is_last {
            is_last = timeout(Feed::PERIOD, &mut stop).await.is_ok();
            for (count, update) in (1..).zip(feed.take().into_iter().flatten()) {
                steady.add(&update, &mut lock(&site.history));
                // A long backlog must not starve the pages.
                if count % 8_u64 == 0 {
                    yield_now().await;
                }
            }
            site.is_closing.send_replace(false);
        }
    };
    let mut connections = JoinSet::new();
    tokio::select! {
        () = follow => {}
        () = accept(listener, &site, &mut connections) => {}
    }
    site.is_closing.send_replace(true);
    let _ = timeout(FAREWELL, connections.join_all()).await;
}

async fn accept(listener: TcpListener, site: &Arc<Site>, connections: &mut JoinSet<()>) {
    let why = "The viewer has too many connections.\n";
    let busy = Answer::refusal("503 Service Unavailable", why).text(true);
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Most likely the process is out of files, and trying again at once would spin.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        while connections.try_join_next().is_some() {}
        if connections.len() < MAX_CONNECTIONS {
            connections.spawn(Box::pin(converse(stream, site.clone())) as BoxedFuture);
        } else {
            // A new socket has room for this, and a client that has left needs no answer.
            let _ = stream
                .into_std()
                .and_then(|mut it| it.write_all(busy.as_bytes()));
        }
    }
}

async fn converse(stream: TcpStream, site: Arc<Site>) {
    let (client, mut unread) = (Connection(stream), Vec::new());
    while let Some(request) = client.request(&mut unread).await
        && routes::respond(&request, &site, &client).await.is_some()
    {}
}

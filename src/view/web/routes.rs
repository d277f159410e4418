//! The two things that can be asked for: the page, and the news that keep it up to date.

use std::{
    convert::Infallible,
    net::IpAddr,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    Router,
    body::{Body, Bytes},
    extract::{Request, State},
    http::{HeaderValue, StatusCode, Uri, header, uri::Authority},
    middleware::{Next, from_fn_with_state},
    response::{Html, IntoResponse, Response},
    routing::get,
};
use tokio::{
    sync::{Notify, Semaphore, mpsc, watch},
    time::{Instant, timeout},
};
use tokio_stream::wrappers::ReceiverStream;

use crate::{
    runtime::lock,
    view::{history::History, page::live_page},
};

pub(super) const MAX_PAGES: usize = 16;
/// An empty update after this long lets both ends notice a dead link.
const HEARTBEAT: Duration = Duration::from_secs(2);
/// A browser shares six connections among its tabs, so none may be held for long.
const LONGEST_WAIT: Duration = Duration::from_millis(200);
/// Updates go out in pieces, so that a slow link is not taken for a stalled one.
const PIECE_BYTES: usize = 16 << 10;

/// What the connections share.
pub(super) struct Site {
    pub history: Mutex<History>,
    pub standstill: super::Standstill,
    /// It is sent after each update of the history, too.
    pub is_closing: watch::Sender<bool>,
    pub pages: Arc<Semaphore>,
    /// Tells this process from the one that had the port before.
    pub session: String,
    pub is_on_loopback: bool,
}

/// `progress` is notified whenever the client has taken a piece of the stream.
pub(super) fn router(site: Arc<Site>, progress: Arc<Notify>) -> Router {
    Router::new()
        .route(
            "/",
            get(async || ([(header::CONNECTION, "close")], Html(live_page()))),
        )
        .route(
            "/updates",
            get(async |State(site), uri: Uri| updates(site, uri.query(), progress)),
        )
        .fallback(async || (StatusCode::NOT_FOUND, "The viewer is at /.\n"))
        .layer(from_fn_with_state(site.clone(), guard))
        .with_state(site)
}

/// A web site can make its own name resolve to 127.0.0.1, but its requests still carry that name.
async fn guard(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let host = request.headers().get(header::HOST);
    if site.is_on_loopback && !host.is_some_and(names_loopback) {
        let why = "The viewer listens on loopback, and answers only to localhost or a loopback \
                   address. Set monitor_address to reach it by another name.\n";
        return (StatusCode::FORBIDDEN, why).into_response();
    }
    let headers = [
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (headers, next.run(request).await).into_response()
}

/// Any port will do, since a tunnel may have another.
fn names_loopback(host: &HeaderValue) -> bool {
    Authority::try_from(host.as_bytes()).is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost")
            || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    })
}

/// Without a query it is a stream of lines. With `after`, it is one answer.
fn updates(site: Arc<Site>, query: Option<&str>, progress: Arc<Notify>) -> Response {
    let Ok(seat) = site.pages.clone().try_acquire_owned() else {
        let why = format!("{MAX_PAGES} pages are watching already\n");
        return (StatusCode::SERVICE_UNAVAILABLE, why).into_response();
    };
    let field = |name| query?.split('&').find_map(|field| field.strip_prefix(name));
    let after = field("after=");
    // A place in another process's history means nothing here.
    let place = after.filter(|_| field("session=") == Some(&site.session));
    let (place, is_stream) = (place.and_then(|it| it.parse().ok()), after.is_none());
    let (pieces, stream) = mpsc::channel(1);
    tokio::spawn(async move {
        let out = Outlet { pieces, progress };
        tokio::select! {
            () = out.pieces.closed() => {}
            _ = follow(&site, &out), if is_stream => {}
            _ = answer(&site, place, &out), if !is_stream => {}
        }
        drop(seat);
    });
    let body = Body::from_stream(ReceiverStream::new(stream));
    let headers = [
        (header::CONTENT_TYPE, "application/x-ndjson"),
        (
            header::CONNECTION,
            if is_stream { "close" } else { "keep-alive" },
        ),
    ];
    (headers, body).into_response()
}

struct Outlet {
    pieces: mpsc::Sender<Result<Bytes, Infallible>>,
    progress: Arc<Notify>,
}

impl Outlet {
    /// Gives `None` if the client has left.
    async fn send(&self, text: String) -> Option<()> {
        let bytes = Bytes::from(text);
        for piece in bytes.chunks(PIECE_BYTES) {
            self.pieces.send(Ok(bytes.slice_ref(piece))).await.ok()?;
            self.progress.notify_one();
        }
        Some(())
    }
}

async fn follow(site: &Site, out: &Outlet) -> Option<()> {
    let mut place = None;
    loop {
        let is_last = wait_for_news(site, place, HEARTBEAT).await;
        let news = lock(&site.history).news(&mut place);
        out.send(news).await.filter(|()| !is_last)?;
    }
}

async fn answer(site: &Site, mut place: Option<u64>, out: &Outlet) -> Option<()> {
    let closing = wait_for_news(site, place, LONGEST_WAIT).await;
    let news = lock(&site.history).news(&mut place);
    let (session, serial, news) = (&site.session, place?, news.trim_end());
    let fields = format!(r#""session":"{session}","serial":{serial},"closing":{closing}"#);
    let standstill = serde_json::json!((site.standstill)());
    let text = format!(r#"{{{fields},"standstill":{standstill},"news":{news}}}"#);
    out.send(text + "\n").await
}

/// It tells whether the server is closing. A reader that has a place waits for the next update.
async fn wait_for_news(site: &Site, place: Option<u64>, longest: Duration) -> bool {
    let (mut closing, began) = (site.is_closing.subscribe(), Instant::now());
    while place.is_some() && !*closing.borrow_and_update() {
        let _ = timeout(longest, closing.changed()).await;
        if lock(&site.history).has_news(place) || began.elapsed() >= longest {
            break;
        }
    }
    *closing.borrow()
}

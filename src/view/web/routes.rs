//! The two things that can be asked for: the page, and the stream that keeps it up to date.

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
    http::{HeaderValue, StatusCode, header, uri::Authority},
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
const UPDATE_PERIOD: Duration = Duration::from_millis(50);
/// An empty update after this long lets both ends notice a dead link.
const HEARTBEAT: Duration = Duration::from_secs(2);
/// Updates go out in pieces, so that a slow link is not taken for a stalled one.
const PIECE_BYTES: usize = 16 << 10;

type Pieces = mpsc::Sender<Result<Bytes, Infallible>>;

/// What the connections share.
pub(super) struct Site {
    pub history: Mutex<History>,
    pub is_closing: watch::Sender<bool>,
    pub pages: Arc<Semaphore>,
    pub is_on_loopback: bool,
}

/// `progress` is notified whenever the client has taken a piece of the stream.
pub(super) fn router(site: Arc<Site>, progress: Arc<Notify>) -> Router {
    Router::new()
        .route("/", get(async || Html(live_page())))
        .route("/updates", get(async |State(site)| updates(site, progress)))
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

fn updates(site: Arc<Site>, progress: Arc<Notify>) -> Response {
    let Ok(seat) = site.pages.clone().try_acquire_owned() else {
        let why = format!("{MAX_PAGES} pages are watching already\n");
        return (StatusCode::SERVICE_UNAVAILABLE, why).into_response();
    };
    let (pieces, stream) = mpsc::channel(1);
    tokio::spawn(async move {
        tokio::select! {
            () = pieces.closed() => {}
            () = tell(&site, &pieces, &progress) => {}
        }
        drop(seat);
    });
    let body = Body::from_stream(ReceiverStream::new(stream));
    ([(header::CONTENT_TYPE, "application/x-ndjson")], body).into_response()
}

async fn tell(site: &Site, pieces: &Pieces, progress: &Notify) {
    let mut closing = site.is_closing.subscribe();
    let (mut place, mut last_told) = (None, Instant::now());
    loop {
        let is_last = *closing.borrow_and_update();
        if lock(&site.history).has_news(place) || last_told.elapsed() >= HEARTBEAT {
            let news = Bytes::from(lock(&site.history).news(&mut place));
            for piece in news.chunks(PIECE_BYTES) {
                if pieces.send(Ok(news.slice_ref(piece))).await.is_err() {
                    return;
                }
                progress.notify_one();
            }
            last_told = Instant::now();
        }
        if is_last {
            return;
        }
        let _ = timeout(UPDATE_PERIOD, closing.changed()).await;
    }
}

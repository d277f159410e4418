//! The two things that can be asked for: the page, and the news that keep it up to date.

use std::{
    convert::Infallible,
    net::IpAddr,
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll},
    time::Duration,
};

use hyper::{
    Method, Request, StatusCode,
    body::{Body, Bytes, Frame, Incoming, SizeHint},
    header::{self, HeaderValue},
    http::uri::Authority,
};
use tokio::{
    sync::{Notify, Semaphore, mpsc, watch},
    time::{Instant, timeout},
};

use crate::{
    runtime::{BoxedFuture, lock},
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

/// What follows the headers of an answer.
pub(super) enum Content {
    Whole(Option<Bytes>),
    Pieces(mpsc::Receiver<Bytes>),
}

impl Body for Content {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let next = match self.get_mut() {
            Self::Whole(bytes) => Poll::Ready(bytes.take()),
            Self::Pieces(pieces) => pieces.poll_recv(context),
        };
        next.map(|bytes| bytes.map(Frame::data).map(Ok))
    }

    fn size_hint(&self) -> SizeHint {
        match self {
            Self::Whole(Some(bytes)) => SizeHint::with_exact(bytes.len() as u64),
            _ => SizeHint::new(),
        }
    }
}

type Response = hyper::Response<Content>;

/// `progress` is notified whenever the client has taken a piece of the stream.
pub(super) fn respond(
    request: &Request<Incoming>,
    site: &Arc<Site>,
    progress: &Arc<Notify>,
) -> Response {
    // A web site can make its own name resolve to 127.0.0.1, but its requests still carry that name.
    let host = request.headers().get(header::HOST);
    if site.is_on_loopback && !host.is_some_and(names_loopback) {
        let why = "The viewer listens on loopback, and answers only to localhost or a loopback \
                   address. Set monitor_address to reach it by another name.\n";
        return refusal(StatusCode::FORBIDDEN, why);
    }
    let only_reads = matches!(*request.method(), Method::GET | Method::HEAD);
    match request.uri().path() {
        "/" if only_reads => {
            let page = Content::Whole(Some(live_page().into()));
            let response = response("text/html; charset=utf-8", page);
            with_header(response, header::CONNECTION, "close")
        }
        "/updates" if only_reads => updates(site.clone(), request.uri().query(), progress.clone()),
        "/" | "/updates" => {
            let response = refusal(StatusCode::METHOD_NOT_ALLOWED, "");
            with_header(response, header::ALLOW, "GET,HEAD")
        }
        _ => refusal(StatusCode::NOT_FOUND, "The viewer is at /.\n"),
    }
}

fn response(content_type: &'static str, content: Content) -> Response {
    let response = with_header(Response::new(content), header::CONTENT_TYPE, content_type);
    let response = with_header(response, header::CACHE_CONTROL, "no-store");
    with_header(response, header::X_CONTENT_TYPE_OPTIONS, "nosniff")
}

fn refusal(status: StatusCode, why: &str) -> Response {
    let why = Content::Whole(Some(why.to_owned().into()));
    let mut response = response("text/plain; charset=utf-8", why);
    *response.status_mut() = status;
    response
}

fn with_header(mut response: Response, name: header::HeaderName, value: &'static str) -> Response {
    (response.headers_mut()).insert(name, HeaderValue::from_static(value));
    response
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
        return refusal(StatusCode::SERVICE_UNAVAILABLE, &why);
    };
    let field = |name| query?.split('&').find_map(|field| field.strip_prefix(name));
    let after = field("after=");
    // A place in another process's history means nothing here.
    let place = after.filter(|_| field("session=") == Some(&site.session));
    let (place, is_stream) = (place.and_then(|it| it.parse().ok()), after.is_none());
    let (pieces, stream) = mpsc::channel(1);
    let task: BoxedFuture = Box::pin(async move {
        let out = Outlet { pieces, progress };
        tokio::select! {
            () = out.pieces.closed() => {}
            _ = follow(&site, &out), if is_stream => {}
            _ = answer(&site, place, &out), if !is_stream => {}
        }
        drop(seat);
    });
    tokio::spawn(task);
    let response = response("application/x-ndjson", Content::Pieces(stream));
    let connection = if is_stream { "close" } else { "keep-alive" };
    with_header(response, header::CONNECTION, connection)
}

struct Outlet {
    pieces: mpsc::Sender<Bytes>,
    progress: Arc<Notify>,
}

impl Outlet {
    /// Gives `None` if the client has left.
    async fn send(&self, text: String) -> Option<()> {
        let bytes = Bytes::from(text);
        for piece in bytes.chunks(PIECE_BYTES) {
            self.pieces.send(bytes.slice_ref(piece)).await.ok()?;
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

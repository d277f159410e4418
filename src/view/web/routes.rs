//! The two things that can be asked for: the page, and the news that keep it up to date.

use std::{net::IpAddr, sync::Mutex, time::Duration};

use tokio::{
    sync::{Semaphore, watch},
    time::{Instant, timeout},
};

use super::connection::{Answer, Connection, Request};
use crate::{
    runtime::lock,
    view::{history::History, page::live_page},
};

pub(super) const MAX_PAGES: usize = 16;
const LINES: &str = "application/x-ndjson";
/// An empty update after this long lets both ends notice a dead link.
const HEARTBEAT: Duration = Duration::from_secs(2);
/// A browser shares six connections among its tabs, so none may be held for long.
const LONGEST_WAIT: Duration = Duration::from_millis(200);

/// What the connections share.
pub(super) struct Site {
    pub history: Mutex<History>,
    pub standstill: super::Standstill,
    /// It is sent after each update of the history, too.
    pub is_closing: watch::Sender<bool>,
    pub pages: Semaphore,
    /// Tells this process from the one that had the port before.
    pub session: String,
    pub is_on_loopback: bool,
}

/// Gives `None` if the connection is to be closed.
pub(super) async fn respond(request: &Request, site: &Site, client: &Connection) -> Option<()> {
    let send = async |answer: Answer<'_>| {
        client.send(&answer.text(request.method != "HEAD")).await?;
        answer.keeps_alive.then_some(())
    };
    let found = |content_type, body| Answer {
        status: "200 OK",
        content_type,
        body,
        keeps_alive: false,
    };
    if let Some(refusal) = refusal(request, site) {
        return send(refusal).await;
    }
    if request.path == "/" {
        return send(found("text/html; charset=utf-8", Some(&live_page()))).await;
    }
    let Ok(_seat) = site.pages.try_acquire() else {
        let why = format!("{MAX_PAGES} pages are watching already\n");
        return send(Answer::refusal("503 Service Unavailable", &why)).await;
    };
    let field = |name| {
        request
            .query
            .split('&')
            .find_map(|it| it.strip_prefix(name))
    };
    // With `after` it is one answer, and without a stream of lines.
    if let Some(after) = field("after=") {
        // A place in another process's history means nothing here.
        let is_ours = field("session=") == Some(&site.session);
        let news = news_after(site, after.parse().ok().filter(|_| is_ours)).await?;
        let keeps_alive = request.keeps_alive;
        return send(Answer {
            keeps_alive,
            ..found(LINES, Some(&news))
        })
        .await;
    }
    client.send(&found(LINES, None).text(false)).await?;
    if request.method == "GET" {
        tokio::select! {
            () = client.closed() => {}
            _ = follow(site, client) => {}
        }
    }
    None
}

fn refusal(request: &Request, site: &Site) -> Option<Answer<'static>> {
    // A web site can make its own name resolve to 127.0.0.1, but its requests still carry that name.
    let (status, why) = if site.is_on_loopback && !names_loopback(&request.host) {
        let why = "The viewer listens on loopback, and answers only to localhost or a loopback \
                   address. Set monitor_address to reach it by another name.\n";
        ("403 Forbidden", why)
    } else if !matches!(&*request.path, "/" | "/updates") {
        ("404 Not Found", "The viewer is at /.\n")
    } else if !matches!(&*request.method, "GET" | "HEAD") {
        ("405 Method Not Allowed", "")
    } else {
        return None;
    };
    Some(Answer::refusal(status, why))
}

/// Any port will do, since a tunnel may have another.
fn names_loopback(host: &str) -> bool {
    let with_port = host
        .rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok());
    let name = with_port.map_or(host, |(name, _)| name);
    let name = name.trim_matches(['[', ']']);
    name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

async fn follow(site: &Site, client: &Connection) -> Option<()> {
    let mut place = None;
    loop {
        let is_last = wait_for_news(site, place, HEARTBEAT).await;
        let news = lock(&site.history).news(&mut place);
        client.send(&news).await.filter(|()| !is_last)?;
    }
}

async fn news_after(site: &Site, mut place: Option<u64>) -> Option<String> {
    let closing = wait_for_news(site, place, LONGEST_WAIT).await;
    let news = lock(&site.history).news(&mut place);
    let (session, serial, news) = (&site.session, place?, news.trim_end());
    let fields = format!(r#""session":"{session}","serial":{serial},"closing":{closing}"#);
    let standstill = serde_json::json!((site.standstill)());
    let text = format!(r#"{{{fields},"standstill":{standstill},"news":{news}}}"#);
    Some(text + "\n")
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

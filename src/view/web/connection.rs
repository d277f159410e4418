//! One client's connection: requests without a body in, answers out, and no long wait for either.

use std::{io, time::Duration};

use tokio::{net::TcpStream, time::timeout};

const MAX_REQUEST_BYTES: usize = 32 << 10;
const MAX_HEADERS: usize = 100;
/// How long a client may take to send its request, or to accept more of the answer.
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Request {
    pub method: String,
    pub path: String,
    pub query: String,
    /// In lower case.
    pub host: String,
    /// Whether another request may follow it.
    pub keeps_alive: bool,
}

pub(super) struct Answer<'a> {
    pub status: &'a str,
    pub content_type: &'a str,
    /// Without one, the body is all that is sent until the connection closes.
    pub body: Option<&'a str>,
    pub keeps_alive: bool,
}

impl<'a> Answer<'a> {
    pub fn refusal(status: &'a str, why: &'a str) -> Self {
        Self {
            status,
            content_type: "text/plain; charset=utf-8",
            body: Some(why),
            keeps_alive: false,
        }
    }

    pub fn text(&self, with_body: bool) -> String {
        let Self {
            status,
            content_type,
            body,
            keeps_alive,
        } = *self;
        let length = body.map_or(String::new(), |it| {
            format!("content-length: {}\r\n", it.len())
        });
        let connection = if keeps_alive { "keep-alive" } else { "close" };
        let body = body.filter(|_| with_body).unwrap_or_default();
        format!(
            "HTTP/1.1 {status}\r\ncontent-type: {content_type}\r\n{length}\
             connection: {connection}\r\nallow: GET,HEAD\r\ncache-control: no-store\r\n\
             x-content-type-options: nosniff\r\n\r\n{body}"
        )
    }
}

pub(super) struct Connection(pub TcpStream);

/// Each method gives `None` once the connection is of no more use.
impl Connection {
    /// `unread` keeps what has come of the next one. A bad request is answered here.
    pub async fn request(&self, unread: &mut Vec<u8>) -> Option<Request> {
        let whole = async {
            loop {
                match parse(unread) {
                    Ok(None) => self.receive(unread).await?,
                    parsed => return parsed.transpose(),
                }
            }
        };
        match timeout(PATIENCE, whole).await.ok()?? {
            Ok(request) => Some(request),
            Err(status) => self
                .send(&Answer::refusal(status, "").text(true))
                .await
                .and(None),
        }
    }

    pub async fn send(&self, text: &str) -> Option<()> {
        let mut rest = text.as_bytes();
        while !rest.is_empty() {
            timeout(PATIENCE, self.0.writable()).await.ok()?.ok()?;
            match self.0.try_write(rest) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                written => rest = &rest[written.ok()?..],
            }
        }
        Some(())
    }

    /// Ends when the client has left.
    pub async fn closed(&self) {
        while self.receive(&mut Vec::new()).await.is_some() {}
    }

    async fn receive(&self, unread: &mut Vec<u8>) -> Option<()> {
        // A client that never stops sending must not starve the others.
        tokio::task::yield_now().await;
        self.0.readable().await.ok()?;
        let mut piece = [0; 4096];
        match self.0.try_read(&mut piece) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            read => unread.extend(&piece[..read.ok().filter(|&count| count > 0)?]),
        }
        Some(())
    }
}

/// Takes the first request out of `unread`, if it is whole. The error is a status.
fn parse(unread: &mut Vec<u8>) -> Result<Option<Request>, &'static str> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut head = httparse::Request::new(&mut headers);
    let length = match head.parse(&unread[..unread.len().min(MAX_REQUEST_BYTES)]) {
        Ok(httparse::Status::Complete(length)) => length,
        Ok(_) if unread.len() < MAX_REQUEST_BYTES => return Ok(None),
        Ok(_) | Err(httparse::Error::TooManyHeaders) => {
            return Err("431 Request Header Fields Too Large");
        }
        Err(_) => return Err("400 Bad Request"),
    };
    let header = |name: &str| {
        let found = head
            .headers
            .iter()
            .find(|it| it.name.eq_ignore_ascii_case(name));
        found.map(|it| String::from_utf8_lossy(it.value).to_ascii_lowercase())
    };
    // A body is never read, and must not be taken for the next request.
    let has_body = header("content-length")
        .or(header("transfer-encoding"))
        .is_some();
    let asks_to_close = header("connection").is_some_and(|it| it.contains("close"));
    let target = head.path.unwrap_or_default();
    // A proxy may pass on the whole address.
    let whole = target.strip_prefix("http://");
    let target = whole.map_or(target, |it| it.find('/').map_or("/", |at| &it[at..]));
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let request = Request {
        method: head.method.unwrap_or_default().into(),
        path: path.into(),
        query: query.into(),
        host: header("host").unwrap_or_default(),
        keeps_alive: head.version == Some(1) && !has_body && !asks_to_close,
    };
    unread.drain(..length);
    Ok(Some(request))
}

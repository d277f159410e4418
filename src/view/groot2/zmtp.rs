//! The listening side of ZeroMQ's transport, ZMTP 3.0, without authentication.
//!
//! libzmq can limit the size of a frame, but not that of a message of many frames, nor the number
//! of its peers. This runs inside a robot's executor, so it needs both limits.

use std::{
    io::{self, BufReader, Read, Write},
    net::TcpStream,
};

/// A larger request is read, dropped and answered with an error.
pub(super) const MAX_REQUEST_BYTES: u64 = 64 << 10;
/// A larger one is not worth reading, and ends the connection.
const MAX_DROPPED_BYTES: u64 = 16 << 20;
/// What a frame counts for besides its content, so that empty ones add up too.
const FRAME_COST: u64 = 32;

const MORE: u8 = 1;
const LONG: u8 = 2;
const COMMAND: u8 = 4;

pub(super) type Frame = Vec<u8>;

pub(super) struct Request {
    /// The frames up to the first empty one, which route the reply.
    envelope: Vec<Frame>,
    /// None if it is too large.
    pub frames: Option<Vec<Frame>>,
}

pub(super) struct Connection<'a> {
    input: BufReader<&'a TcpStream>,
    unsent: Vec<u8>,
}

impl<'a> Connection<'a> {
    /// Makes sure that the peer speaks this protocol, and tells it our type of socket.
    pub fn greet(stream: &'a TcpStream, socket_type: &str) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        let mut ours = [0; 64];
        ours[..16].copy_from_slice(b"\xff\0\0\0\0\0\0\0\0\x7f\x03\0NULL");
        let (input, unsent) = (BufReader::new(stream), ours.into());
        let mut connection = Self { input, unsent };
        connection.flush()?;
        // One byte is enough to turn away a browser, which would wait for an answer.
        let mut theirs = [connection.byte()?; 64];
        require(theirs[0] == 0xff)?;
        connection.input.read_exact(&mut theirs[1..])?;
        let (major_version, mechanism) = (theirs[10], &theirs[12..32]);
        require(theirs[9] & 1 == 1 && major_version >= 3 && mechanism == &ours[12..32])?;
        let length = (socket_type.len() as u32).to_be_bytes();
        let ready = [
            b"\x05READY\x0bSocket-Type",
            &length[..],
            socket_type.as_bytes(),
        ];
        connection.command(&ready.concat())?;
        Ok(connection)
    }

    pub fn receive(&mut self) -> io::Result<Request> {
        let (mut frames, mut total) = (Vec::new(), 0_u64);
        loop {
            let flags = self.byte()?;
            let size = match flags & LONG {
                0 => self.byte()?.into(),
                _ => u64::from_be_bytes(self.bytes()?),
            };
            if flags & COMMAND != 0 {
                self.obey(size)?;
                continue;
            }
            total = total.saturating_add(size).saturating_add(FRAME_COST);
            require(total <= MAX_DROPPED_BYTES)?;
            if total <= MAX_REQUEST_BYTES {
                frames.push(self.content(size)?);
            } else {
                io::copy(&mut (&mut self.input).take(size), &mut io::sink())?;
            }
            if flags & MORE == 0 {
                let body = frames.iter().position(Vec::is_empty).map_or(0, |at| at + 1);
                return Ok(Request {
                    envelope: frames.drain(..body).collect(),
                    frames: Some(frames).filter(|_| total <= MAX_REQUEST_BYTES),
                });
            }
        }
    }

    pub fn reply(&mut self, request: &Request, frames: &[Frame]) -> io::Result<()> {
        let all = Vec::from_iter(request.envelope.iter().chain(frames));
        for (index, frame) in all.iter().enumerate() {
            let flags = if index + 1 < all.len() { MORE } else { 0 };
            self.write(flags, frame);
        }
        self.flush()
    }

    /// Only a heartbeat needs an answer.
    fn obey(&mut self, size: u64) -> io::Result<()> {
        require(size <= MAX_REQUEST_BYTES)?;
        match self.content(size)?.strip_prefix(b"\x04PING") {
            Some([_, _, context @ ..]) => self.command(&[b"\x04PONG", context].concat()),
            _ => Ok(()),
        }
    }

    fn content(&mut self, size: u64) -> io::Result<Frame> {
        let mut frame = vec![0; size as usize];
        self.input.read_exact(&mut frame)?;
        Ok(frame)
    }

    fn command(&mut self, content: &[u8]) -> io::Result<()> {
        self.write(COMMAND, content);
        self.flush()
    }

    fn byte(&mut self) -> io::Result<u8> {
        self.bytes().map(|[byte]| byte)
    }

    fn bytes<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.input.read_exact(&mut bytes).map(|()| bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        (self.input.get_mut()).write_all(&std::mem::take(&mut self.unsent))
    }

    fn write(&mut self, flags: u8, content: &[u8]) {
        if let Ok(size) = u8::try_from(content.len()) {
            self.unsent.extend([flags, size]);
        } else {
            self.unsent.push(flags | LONG);
            self.unsent.extend((content.len() as u64).to_be_bytes());
        }
        self.unsent.extend_from_slice(content);
    }
}

fn require(holds: bool) -> io::Result<()> {
    holds.then_some(()).ok_or(io::ErrorKind::InvalidData.into())
}

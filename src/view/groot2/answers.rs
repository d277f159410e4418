//! What each of Groot2's requests gets. Nothing here can reach the tree.

use std::{
    collections::VecDeque,
    time::{Duration, Instant, SystemTime},
};

use foldhash::{HashMap, HashSet};
use serde_json::{Map, Value as Json};
use uuid::Uuid;

use super::zmtp::{Frame, MAX_REQUEST_BYTES};
use crate::{
    engine::{Event, Outline, State},
    record::{Feed, Mirror, Update, bounded_json, groot, transitions, unix_micros},
};

const PROTOCOL: u8 = 2;
const NO_TREE: &str = "no tree is loaded";
const TRANSITIONS_KEPT: usize = 1000;
/// A node that is IDLE again shows this plus the state that it had.
const WAS: u8 = 10;

pub(super) struct Answers {
    feed: Feed,
    mirror: Mirror,
    /// By node.
    shown: Vec<u8>,
    xml: Result<String, String>,
    /// Every run has a new outline, so the XML is only made when somebody asks.
    xml_is_stale: bool,
    /// A change tells clients to fetch the tree again.
    tree_uuid: Uuid,
    recording_since: Option<Instant>,
    /// The time of the latest transition, from then.
    recorded_until: Duration,
    transitions: VecDeque<[u8; 9]>,
}

impl Answers {
    pub fn new(feed: Feed) -> Self {
        Self {
            feed,
            mirror: Mirror::default(),
            shown: Vec::new(),
            xml: Err(NO_TREE.into()),
            xml_is_stale: false,
            tree_uuid: Uuid::new_v4(),
            recording_since: None,
            recorded_until: Duration::ZERO,
            transitions: VecDeque::new(),
        }
    }

    pub fn catch_up(&mut self) {
        let updates = self.feed.take().unwrap_or_default();
        let newest = updates.iter().rev().find_map(tick_time);
        for update in updates {
            if let Update::Tree(outline) = &update {
                self.shown = vec![State::Idle as u8; outline.nodes.len()];
                self.xml_is_stale = true;
            }
            let age = newest
                .zip(tick_time(&update))
                .map(|(new, own)| new.saturating_sub(own));
            let time = self.recording_since.map(|since| since.elapsed());
            let time = time.map(|time| time.saturating_sub(age.unwrap_or_default()));
            self.recorded_until = self.recorded_until.max(time.unwrap_or_default());
            transitions(&update, &self.mirror.states, &mut |node, state| {
                let shown = &mut self.shown[node.index()];
                *shown = if state == State::Idle {
                    WAS + *shown % WAS
                } else {
                    state as u8
                };
                if time.is_some() {
                    let record = groot::transition(self.recorded_until, node, state);
                    self.transitions.push_back(record);
                }
            });
            let excess = self.transitions.len().saturating_sub(TRANSITIONS_KEPT);
            self.transitions.drain(..excess);
            self.mirror.apply(&update);
        }
    }

    /// `request` is `None` if it was too large.
    pub fn reply_to(&mut self, request: Option<&[Frame]>) -> Vec<Frame> {
        self.catch_up();
        self.renew_xml();
        let too_large = || {
            format!(
                "the request is larger than the limit of {} KiB",
                MAX_REQUEST_BYTES >> 10
            )
        };
        let reply = request
            .ok_or_else(too_large)
            .and_then(|request| self.try_reply(request));
        reply.unwrap_or_else(|message| vec!["error".into(), message.into()])
    }

    fn renew_xml(&mut self) {
        if std::mem::take(&mut self.xml_is_stale)
            && let Some(outline) = &self.mirror.outline
        {
            let xml = groot::tree_xml(outline);
            if xml != self.xml {
                (self.xml, self.tree_uuid) = (xml, Uuid::new_v4());
                self.transitions.clear();
            }
        }
    }

    fn try_reply(&mut self, request: &[Frame]) -> Result<Vec<Frame>, String> {
        let header = request.first().filter(|header| header.len() == 6);
        let Some(&[_, kind, ref id @ ..]) = header.map(Vec::as_slice) else {
            return Err("a request must start with a header of 6 bytes".into());
        };
        let argument = || match request {
            [_, argument] => Ok(String::from_utf8_lossy(argument)),
            _ => Err(format!(
                "request `{}` must have 2 frames",
                kind.escape_ascii()
            )),
        };
        let content = match kind {
            b'T' => Some(self.xml.clone()?.into()),
            b'S' => Some(self.statuses()?),
            b'B' => Some(self.blackboards(&argument()?)?),
            b'r' => self.set_recording(&argument()?)?,
            b't' => Some(self.transitions.drain(..).flatten().collect()),
            b'I' | b'U' | b'R' => {
                return Err(
                    "bt_executor refuses breakpoints and other hooks: its views only read".into(),
                );
            }
            // Listing, removing and disabling all hooks work, since there are none.
            b'D' => Some("[]".into()),
            b'A' | b'X' => None,
            _ => return Err(format!("there is no request `{}`", kind.escape_ascii())),
        };
        let header = [&[PROTOCOL, kind][..], id, self.tree_uuid.as_bytes()].concat();
        Ok([header].into_iter().chain(content).collect())
    }

    fn outline(&self) -> Result<&Outline, String> {
        self.xml.as_ref().map_err(String::clone)?;
        self.mirror.outline.as_deref().ok_or_else(|| NO_TREE.into())
    }

    fn statuses(&self) -> Result<Frame, String> {
        self.outline()?;
        let records = (1..=u16::MAX).zip(&self.shown).flat_map(|(uid, &status)| {
            let [low, high] = uid.to_le_bytes();
            [low, high, status]
        });
        Ok(records.collect())
    }

    /// `names` has the ID of the main tree and the paths of subtrees, joined by `;`.
    fn blackboards(&self, names: &str) -> Result<Frame, String> {
        let names: HashSet<&str> = names.split(';').collect();
        let instances = groot::instances(self.outline()?);
        let mut by_scope = HashMap::<_, Vec<_>>::default();
        for entry in self.mirror.entries() {
            if let Event::Write {
                scope,
                name,
                value: Some(value),
                ..
            } = entry
            {
                by_scope.entry(*scope).or_default().push((name, value));
            }
        }
        let boards = instances.values().filter_map(|instance| {
            let name = if instance.path.is_empty() {
                instance.tree_id
            } else {
                &instance.path
            };
            let entries = by_scope.get(&instance.scope()).into_iter().flatten();
            let board = entries
                .map(|(key, value)| (key.to_string(), flags_as_numbers(bounded_json(value))));
            names
                .contains(name)
                .then(|| (name.to_owned(), nil_if_empty(board.collect())))
        });
        rmp_serde::to_vec(&nil_if_empty(boards.collect())).map_err(|error| error.to_string())
    }

    fn set_recording(&mut self, word: &str) -> Result<Option<Frame>, String> {
        match word {
            "start" => {
                self.recording_since = Some(Instant::now());
                self.recorded_until = Duration::ZERO;
                self.transitions.clear();
                Ok(Some(unix_micros(SystemTime::now()).to_string().into()))
            }
            "stop" => {
                self.recording_since = None;
                Ok(None)
            }
            _ => Err("request `r` takes `start` or `stop`".into()),
        }
    }
}

fn tick_time(update: &Update) -> Option<Duration> {
    match update {
        Update::Tick { time, .. } => Some(*time),
        _ => None,
    }
}

fn nil_if_empty(map: Map<String, Json>) -> Json {
    if map.is_empty() {
        Json::Null
    } else {
        map.into()
    }
}

/// As BehaviorTree.CPP sends an entry that is a flag.
fn flags_as_numbers(value: Json) -> Json {
    value.as_bool().map_or(value, |flag| u8::from(flag).into())
}

//! Decodes entities as BehaviorTree.CPP does: a `&` that starts none stays as it is.

use std::borrow::Cow;

/// Splits `raw` into pieces, each with its length in `raw` and its decoded text.
fn pieces(mut raw: &str) -> impl Iterator<Item = (usize, Cow<'_, str>)> {
    const LONGEST_ENTITY: usize = 12;
    std::iter::from_fn(move || {
        let piece = match raw.find('&').unwrap_or(raw.len()) {
            // Scripts are full of these three, and the library allocates for each.
            0 if raw.starts_with("&amp;") => (5, "&".into()),
            0 if raw.starts_with("&lt;") => (4, "<".into()),
            0 if raw.starts_with("&gt;") => (4, ">".into()),
            0 => {
                let end = raw
                    .bytes()
                    .take(LONGEST_ENTITY)
                    .position(|byte| byte == b';');
                let entity = end
                    .filter(|&end| !raw[1..=end].contains('&'))
                    .and_then(|end| {
                        Some((end + 1, quick_xml::escape::unescape(&raw[..=end]).ok()?))
                    });
                entity.unwrap_or((1, "&".into()))
            }
            plain => (plain, raw[..plain].into()),
        };
        raw = raw.get(piece.0..)?;
        Some(piece)
    })
}

/// The decoded text, if it can differ from `raw`.
pub(super) fn decode(raw: &str) -> Option<String> {
    let first = raw.find('&')?;
    let mut decoded = String::with_capacity(raw.len());
    decoded.push_str(&raw[..first]);
    decoded.extend(pieces(&raw[first..]).map(|(_, text)| text));
    Some(decoded)
}

/// The offset in `raw` of an offset in its decoded text.
pub(super) fn raw_offset(raw: &str, mut decoded: usize) -> usize {
    let mut offset = 0;
    for (length, text) in pieces(raw) {
        if decoded < text.len() {
            break;
        }
        decoded -= text.len();
        offset += length;
    }
    offset + decoded
}

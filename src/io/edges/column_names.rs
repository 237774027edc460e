//! What the names of columns say about the ends of an edge.

use super::records::Fields;

/// What headers call the two ends, in lower case and with only letters and digits.
const END_NAMES: [[&str; 2]; 10] = [
    ["source", "target"],
    ["source", "destination"],
    ["sourceid", "targetid"],
    ["src", "dst"],
    ["src", "dest"],
    ["from", "to"],
    ["fromnodeid", "tonodeid"],
    ["node1", "node2"],
    ["id1", "id2"],
    ["u", "v"],
];

/// Words that suggest a source and a target. They never choose a column, but they stop one from being
/// taken for the other end.
const END_HINTS: [&[&str]; 2] = [
    &[
        "source", "src", "from", "origin", "start", "sender", "citing",
    ],
    &[
        "target",
        "tgt",
        "dst",
        "dest",
        "to",
        "end",
        "receiver",
        "recipient",
        "cited",
    ],
];

/// Names of columns that are no end.
const OTHER_NAMES: [&str; 9] = [
    "weight",
    "value",
    "count",
    "score",
    "rating",
    "time",
    "timestamp",
    "date",
    "index",
];

/// The columns that have a name or, if none has, that have it in another letter case.
pub(super) fn places_of(header: &Fields, name: &str) -> Vec<usize> {
    let name = name.trim().as_bytes();
    let is_present = header.iter().any(|own| own == name);
    let matches = |own: &[u8]| {
        if is_present {
            own == name
        } else {
            own.eq_ignore_ascii_case(name)
        }
    };
    (0..header.len())
        .filter(|&place| matches(&header[place]))
        .collect()
}

fn plain(name: &[u8]) -> Vec<u8> {
    name.iter()
        .filter(|byte| byte.is_ascii_alphanumeric())
        .map(u8::to_ascii_lowercase)
        .collect()
}

/// Every pair of fields that have the usual names of a source and its target.
pub(super) fn usual_ends(header: &Fields) -> Vec<[usize; 2]> {
    let names = Vec::from_iter(header.iter().map(|name| plain(name)));
    let places = |wanted: &str| {
        Vec::from_iter(
            (0..names.len())
                .filter(|&place| names[place] == wanted.as_bytes())
                .take(2),
        )
    };
    let mut pairs = Vec::new();
    for [sources, targets] in END_NAMES.map(|ends| ends.map(places)) {
        pairs.extend(
            sources
                .iter()
                .flat_map(|&source| targets.iter().map(move |&target| [source, target])),
        );
    }
    pairs
}

fn suggests(name: &[u8], end: usize) -> bool {
    let is_hint = |word: &Vec<u8>| {
        END_HINTS[end].iter().any(|hint| {
            word == hint.as_bytes() || hint.len() > 2 && word.starts_with(hint.as_bytes())
        })
    };
    words(name).iter().any(is_hint)
}

/// Whether the first two names suggest a source and then its target, or are numbered in order.
pub(super) fn confirm_order(header: &Fields) -> bool {
    let [first, second] = [0, 1].map(|place| plain(&header[place]));
    let are_numbered = first
        .split_last()
        .zip(second.split_last())
        .is_some_and(|((a, stem), (b, other))| stem == other && a < b);
    are_numbered || suggests(&header[0], 0) && suggests(&header[1], 1)
}

/// Whether they suggest anything but a source first and its target second.
pub(super) fn deny_order(header: &Fields) -> bool {
    let is_named = |end: usize| header.iter().any(|name| suggests(name, end));
    // A sentence may have one such word by chance.
    let is_header = header.len() == 2 || is_named(0) && is_named(1);
    let is_misplaced = |end: usize| is_named(end) && !suggests(&header[end], end);
    let is_no_end = |end: usize| {
        OTHER_NAMES
            .iter()
            .any(|name| plain(&header[end]) == name.as_bytes())
    };
    (0..2).any(|end| is_no_end(end) || is_header && is_misplaced(end))
}

/// The words of a name such as `dst_id` or `toNode`, in lower case.
fn words(name: &[u8]) -> Fields {
    let parts = name.split(|byte| !byte.is_ascii_alphabetic());
    let words = parts
        .flat_map(|part| part.chunk_by(|a, b| !(a.is_ascii_lowercase() && b.is_ascii_uppercase())));
    words.map(<[u8]>::to_ascii_lowercase).collect()
}

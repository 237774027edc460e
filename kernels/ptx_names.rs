//! A lossless rewriting of PTX that LZMA packs to a third of the size. The build script and the
//! library share it.
//!
//! PTX numbers its registers and labels as it goes, so two copies of one loop have little text in
//! common. Here a name that was seen before gives its place in the order of recent use, and a new
//! one gives its distance from the last new one, with a sign.

use std::io::Write;

/// What precedes the numbers. No such name is followed by a sign in PTX.
const PREFIXES: [&[u8]; 7] = [b"%rd", b"%rs", b"%r", b"%fd", b"%f", b"%p", b"$L__BB"];

/// The numbers start afresh after this.
const KERNEL_START: &[u8] = b".entry";

/// The numbers that have followed one prefix.
#[derive(Default)]
struct History {
    /// The most recently used is last.
    numbers: Vec<i64>,
    newest: i64,
}

/// A number as it is rewritten.
enum Reference {
    Recent(usize),
    New(i64),
}

impl History {
    fn reference_to(&self, number: i64) -> Reference {
        let place = self.numbers.iter().rev().position(|&seen| seen == number);
        place.map_or(Reference::New(number - self.newest), Reference::Recent)
    }

    /// The number that is meant, which becomes the most recent.
    fn follow(&mut self, reference: &Reference) -> i64 {
        let number = match *reference {
            Reference::Recent(place) => self.numbers.remove(self.numbers.len() - 1 - place),
            Reference::New(distance) => {
                self.newest += distance;
                self.newest
            }
        };
        self.numbers.push(number);
        number
    }
}

/// Copies the text, but lets `replace` write each number. It is told whether that has a sign.
fn rewrite(
    mut text: &[u8],
    replace: impl Fn(&mut History, i64, bool, &mut Vec<u8>) -> std::io::Result<()>,
) -> Vec<u8> {
    let mut histories = <[History; PREFIXES.len()]>::default();
    let mut output = Vec::with_capacity(text.len());
    while let Some(&first) = text.first() {
        if text.starts_with(KERNEL_START) {
            histories = Default::default();
        }
        let Some(kind) = PREFIXES.iter().position(|prefix| text.starts_with(prefix)) else {
            output.push(first);
            text = &text[1..];
            continue;
        };
        output.extend(PREFIXES[kind]);
        text = &text[PREFIXES[kind].len()..];
        // A label has its kernel's number first.
        if first == b'$' {
            let end = text
                .iter()
                .position(|&byte| byte == b'_')
                .map_or(0, |end| end + 1);
            output.extend(&text[..end]);
            text = &text[end..];
        }
        let has_sign = matches!(text.first(), Some(b'+' | b'-'));
        let digits = text[has_sign.into()..]
            .iter()
            .take_while(|byte| byte.is_ascii_digit());
        let (word, rest) = text.split_at(usize::from(has_sign) + digits.count());
        if let Ok(number) = String::from_utf8_lossy(word).parse() {
            replace(&mut histories[kind], number, has_sign, &mut output)
                .expect("it writes to memory");
            text = rest;
        }
    }
    output
}

pub fn to_relative(ptx: &[u8]) -> Vec<u8> {
    rewrite(ptx, |history, number, _, output| {
        let reference = history.reference_to(number);
        history.follow(&reference);
        match reference {
            Reference::Recent(place) => write!(output, "{place}"),
            Reference::New(distance) => write!(output, "{distance:+}"),
        }
    })
}

pub fn from_relative(text: &[u8]) -> Vec<u8> {
    rewrite(text, |history, number, has_sign, output| {
        let reference = match has_sign {
            true => Reference::New(number),
            false => Reference::Recent(number as usize),
        };
        write!(output, "{}", history.follow(&reference))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_become_relative_and_come_back() {
        let ptx =
            b"add %r12, %r9, %r12; ld %f1, [%rd9+4]; @%p2 bra $L__BB3_7; %r<40> %tid.x .entry %r9";
        let relative = b"add %r+12, %r-3, %r1; ld %f+1, [%rd+9+4]; @%p+2 bra $L__BB3_+7; %r<40> %tid.x .entry %r+9";
        assert_eq!(to_relative(ptx), relative);
        assert_eq!(from_relative(relative), ptx);
    }
}

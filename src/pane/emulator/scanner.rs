//! Cuts a program's output into text and whole escape sequences of bounded size. The parser behind it
//! would keep an unfinished sequence of any length, and hides those that it does not know.

/// The longest OSC sequence, which makes room for about 750 KB of clipboard text.
const STRING_LIMIT: usize = 1 << 20;
const SEQUENCE_LIMIT: usize = 256;

const ESCAPE: u8 = 0x1b;

#[derive(Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// Holds no escape, and no line feed but at its end.
    Text(&'a [u8]),
    Sequence(&'a [u8]),
}

#[derive(Default)]
pub struct Scanner {
    state: State,
    sequence: Vec<u8>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Text,
    Escape,
    Intermediate,
    Csi,
    Osc,
    /// In a DCS, APC, PM or SOS string, none of which a pane acts on.
    Skipping,
}

impl Scanner {
    /// Takes the next token off `bytes`. `None` means that all are used up.
    pub fn next<'a, 'b: 'a>(&'a mut self, bytes: &mut &'b [u8]) -> Option<Token<'a>> {
        if self.state == State::Text && *bytes.first()? != ESCAPE {
            let end = memchr::memchr2(ESCAPE, b'\n', bytes).map(|at| at + usize::from(bytes[at] == b'\n'));
            return bytes.split_off(..end.unwrap_or(bytes.len())).map(Token::Text);
        }
        while let Some(&byte) = bytes.first() {
            let limit = if self.state == State::Osc { STRING_LIMIT } else { SEQUENCE_LIMIT };
            if (self.state, byte) == (State::Osc, ESCAPE) {
                // The escape stays in `bytes`, where it starts the terminator or the next sequence.
                self.sequence.extend(b"\x1b\\");
                return Some(self.finish(limit));
            }
            *bytes = &bytes[1..];
            if byte == ESCAPE {
                self.sequence.clear();
                self.sequence.shrink_to(SEQUENCE_LIMIT);
            }
            if self.sequence.len() <= limit {
                self.sequence.push(byte);
            }
            self.state = match (self.state, byte) {
                (_, ESCAPE) => State::Escape,
                (_, 0x18 | 0x1a) => return Some(self.finish(0)),
                (State::Escape | State::Intermediate | State::Csi, 0..0x20) => {
                    self.sequence.pop_if(|last| *last == byte);
                    return Some(Token::Text(&CONTROLS[usize::from(byte)..][..1]));
                }
                // The parser ignores these here. Kept, they would hide a sequence that the emulator must bound.
                (State::Escape, 0x7f..) => {
                    self.sequence.pop();
                    State::Escape
                }
                (State::Escape, b'[') => State::Csi,
                (State::Escape, b']') => State::Osc,
                (State::Escape, b'P' | b'X' | b'^' | b'_') => State::Skipping,
                (State::Escape, 0x20..0x30) => State::Intermediate,
                (State::Escape | State::Intermediate, 0x30..0x7f) | (State::Csi, 0x40..0x7f) | (State::Osc, 7) => {
                    return Some(self.finish(limit));
                }
                (state, _) => state,
            };
        }
        None
    }

    pub fn is_between_sequences(&self) -> bool {
        self.state == State::Text
    }

    /// A sequence over the limit comes out empty.
    fn finish(&mut self, limit: usize) -> Token<'_> {
        self.state = State::Text;
        Token::Sequence(if self.sequence.len() <= limit { &self.sequence } else { &[] })
    }
}

/// A control character acts at once, also in the middle of a sequence.
static CONTROLS: [u8; 32] = {
    let (mut controls, mut at) = ([0; 32], 0);
    while at < controls.len() {
        controls[at] = at as u8;
        at += 1;
    }
    controls
};

/// Splits before a character whose last bytes have not come yet, if there is one.
pub fn split_off_cut_character(bytes: &[u8]) -> (&[u8], &[u8]) {
    let is_cut = |&at: &usize| bytes[at].leading_ones() as usize > (bytes.len() - at).max(1);
    let last_start = (bytes.len().saturating_sub(3)..bytes.len()).rfind(|&at| bytes[at].leading_ones() != 1);
    bytes.split_at(last_start.filter(is_cut).unwrap_or(bytes.len()))
}

/// How the bytes at the start of a line go on.
#[derive(Debug, PartialEq, Eq)]
pub enum Line {
    /// This many bytes are a line that can go into scrollback as it is: text and styles, reset at its end, then CR LF.
    Simple(usize),
    Unfinished,
    Other,
}

pub fn classify(bytes: &[u8]) -> Line {
    let (mut at, mut styled) = (0, false);
    loop {
        at += printable_length(&bytes[at..]);
        match bytes[at..] {
            [b'\r', b'\n', ..] if !styled => return Line::Simple(at + 2),
            [] | [b'\r' | ESCAPE] => return Line::Unfinished,
            [ESCAPE, b'[', ref rest @ ..] => {
                let Some(length) = rest.iter().position(|byte| !(b'0'..=b';').contains(byte)) else {
                    return Line::Unfinished;
                };
                if rest[length] != b'm' || length + 3 > SEQUENCE_LIMIT {
                    return Line::Other;
                }
                styled = !matches!(rest[..length], [] | [b'0'] | [b'0', b'0']);
                at += length + 3;
            }
            _ => return Line::Other,
        }
    }
}

/// The number of bytes before the first control character, found eight at a time.
fn printable_length(bytes: &[u8]) -> usize {
    const EACH: u64 = u64::MAX / 0xff;
    let (words, rest) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let controls = word.wrapping_sub(EACH * 0x20) & !word & (EACH * 0x80);
        if controls != 0 {
            return index * 8 + controls.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + rest.iter().take_while(|&&byte| byte >= 0x20).count()
}

//! Text from agents, diffs and file names, made safe and short enough to show.

use std::borrow::Cow;

use unicode_width::UnicodeWidthStr;

/// Writes each character that a terminal would obey, or a reader would miss, as a visible escape.
/// Line breaks and tabs stay.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hidden) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if is_hidden(c) {
            shown.push_str(&format!("<U+{:04X}>", u32::from(c)));
        } else {
            shown.push(c);
        }
    }
    shown.into()
}

/// Controls, characters without width, and those that change the direction of text.
pub fn is_hidden(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180e}' | '\u{200b}'..='\u{200f}'
            | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{feff}' | '\u{ffa0}'
            | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e01ef}')
}

/// The first line that holds anything, cut to `most` characters.
pub fn headline(text: &str, most: usize) -> String {
    let line = text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
    if line.chars().count() <= most {
        return line.to_owned();
    }
    let kept: String = line.chars().take(most.saturating_sub(1)).collect();
    format!("{}…", kept.trim_end())
}

/// The start of a git hash.
pub fn short(hash: &str) -> &str {
    &hash[..hash.floor_char_boundary(12)]
}

/// The first few of a list, each as `show` writes it, and how many more there are.
pub fn some_of<T>(items: impl IntoIterator<Item = T>, most: usize, show: impl Fn(T) -> String) -> String {
    let mut items = items.into_iter();
    let shown = Vec::from_iter(items.by_ref().take(most).map(show)).join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Milliseconds in their two largest units, such as `3m 20s`.
pub fn span(ms: u64) -> String {
    match ms / 1000 {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// Milliseconds since the Unix epoch, for a page that is read in any time zone.
pub fn utc(time: u64) -> String {
    let time = i64::try_from(time).ok().and_then(|ms| jiff::Timestamp::from_millisecond(ms).ok());
    time.unwrap_or_default().strftime("%F %R UTC").to_string()
}

/// Rows as lines of aligned columns, each cell made visible and kept to one line.
pub fn columns<Row: AsRef<[String]>>(rows: &[Row]) -> String {
    let shown = |row: &Row| row.as_ref().iter().map(|cell| visible(cell).replace(['\n', '\t'], " ")).collect();
    let rows: Vec<Vec<String>> = rows.iter().map(shown).collect();
    let widest = |column: usize| rows.iter().filter_map(|row| Some(row.get(column).map(String::as_str)?.width())).max();
    let widths: Vec<usize> = (0..).map_while(widest).collect();
    let line = |row: &Vec<String>| {
        let cells =
            row.iter().zip(&widths).map(|(cell, width)| format!("{cell}{}", " ".repeat(width - cell.width() + 2)));
        format!("{}\n", cells.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}

/// The Latin letter on the key of a jamo, in the two-set Korean layout. Other characters stay.
pub fn latin(c: char) -> char {
    const JAMO: &str = "ㅂㅈㄷㄱㅅㅛㅕㅑㅐㅔㅁㄴㅇㄹㅎㅗㅓㅏㅣㅋㅌㅊㅍㅠㅜㅡㅃㅉㄸㄲㅆㅒㅖ₩";
    const KEYS: &str = "qwertyuiopasdfghjklzxcvbnmQWERTOP\\";
    JAMO.chars().zip(KEYS.chars()).find(|(jamo, _)| *jamo == c).map_or(c, |(_, key)| key)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_direction_marks_become_visible() {
        assert_eq!(visible("a\x1b[2J\u{202e}b\n\t가"), "a<U+001B>[2J<U+202E>b\n\t가");
    }

    #[test]
    fn a_headline_is_cut_by_characters() {
        assert_eq!(headline("\n 가나다라마\nmore", 4), "가나다…");
        assert_eq!(headline("short", 5), "short");
    }
}

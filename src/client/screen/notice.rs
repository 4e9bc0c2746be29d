//! Sequences that reach past the screen, also over ssh: notifications and the clipboard.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::text::{headline, visible};

/// What the environment tells of the user's terminal.
pub struct Terminal {
    /// `TERM` and the like, in lower case.
    names: String,
    in_tmux: bool,
}

impl Terminal {
    pub fn current() -> Self {
        let names = ["TERM", "TERM_PROGRAM", "LC_TERMINAL"].map(|name| std::env::var(name).unwrap_or_default());
        let names = names.join(" ").to_lowercase();
        Self { in_tmux: std::env::var_os("TMUX").is_some() || names.starts_with("tmux"), names }
    }

    /// Terminals ignore the kind of notification that they do not know. The bell is for those that may know neither,
    /// and for tmux, which passes none on unless `allow-passthrough` is set.
    pub fn notification(&self, title: &str, body: &str) -> String {
        let [title, body] = [title, body].map(|text| visible(&headline(text, 200)).replace('\t', " "));
        // OSC 9 takes a leading number and semicolon for a command.
        let plain = format!("\x1b]9;{}: {body}\x1b\\", title.replace(';', ","));
        let kitty = format!("\x1b]99;i=tenon:d=0;{title}\x1b\\\x1b]99;i=tenon:p=body;{body}\x1b\\");
        if self.in_tmux {
            format!("{}\x07", through_tmux(&plain))
        } else if self.names.contains("kitty") {
            kitty
        } else if ["iterm", "wezterm", "ghostty", "foot"].iter().any(|name| self.names.contains(name)) {
            plain
        } else {
            format!("{plain}\x07")
        }
    }

    /// tmux takes the plain form if `set-clipboard` is on, and the wrapped one if `allow-passthrough` is.
    pub fn clipboard(&self, text: &str) -> String {
        let plain = format!("\x1b]52;c;{}\x07", BASE64_STANDARD.encode(text));
        if self.in_tmux { through_tmux(&plain) + &plain } else { plain }
    }
}

fn through_tmux(sequence: &str) -> String {
    format!("\x1bPtmux;{}\x1b\\", sequence.replace('\x1b', "\x1b\x1b"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terminal(names: &str, in_tmux: bool) -> Terminal {
        Terminal { names: names.into(), in_tmux }
    }

    #[test]
    fn each_terminal_gets_the_notification_that_it_knows() {
        let notify = |names, in_tmux| terminal(names, in_tmux).notification("cart", "needs you");
        assert_eq!(notify("xterm-ghostty", false), "\x1b]9;cart: needs you\x1b\\");
        assert_eq!(notify("xterm-256color", false), "\x1b]9;cart: needs you\x1b\\\x07");
        assert_eq!(notify("tmux-256color", true), "\x1bPtmux;\x1b\x1b]9;cart: needs you\x1b\x1b\\\x1b\\\x07");
        assert!(notify("xterm-kitty", false).ends_with("\x1b]99;i=tenon:p=body;needs you\x1b\\"));
    }

    #[test]
    fn text_cannot_end_a_notification_or_make_it_a_command() {
        let sent = terminal("foot", false).notification("4;1", "a\x07\x1b[2J\nb");
        assert_eq!(sent, "\x1b]9;4,1: a<U+0007><U+001B>[2J\x1b\\");
    }
}

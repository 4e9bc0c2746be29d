//! Keys: how they are spelled, what a terminal's report of one means, and which action each is bound to.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::str::FromStr;

use anyhow::{Context, Result, bail};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::action::{Action, TABLE};
use super::look::BadSetting;
use crate::client::screen::Options;
use crate::config::{KeyList, UiSettings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    pub code: KeyCode,
    pub modifiers: KeyModifiers,
}

const NAMED: [(&str, &str, KeyCode); 14] = [
    ("enter", "Enter", KeyCode::Enter),
    ("esc", "Esc", KeyCode::Esc),
    ("tab", "Tab", KeyCode::Tab),
    ("space", "Space", KeyCode::Char(' ')),
    ("backspace", "Backspace", KeyCode::Backspace),
    ("delete", "Delete", KeyCode::Delete),
    ("up", "↑", KeyCode::Up),
    ("down", "↓", KeyCode::Down),
    ("left", "←", KeyCode::Left),
    ("right", "→", KeyCode::Right),
    ("home", "Home", KeyCode::Home),
    ("end", "End", KeyCode::End),
    ("pageup", "PageUp", KeyCode::PageUp),
    ("pagedown", "PageDown", KeyCode::PageDown),
];

const MODIFIERS: [(&str, KeyModifiers); 3] =
    [("Ctrl-", KeyModifiers::CONTROL), ("Alt-", KeyModifiers::ALT), ("Shift-", KeyModifiers::SHIFT)];

impl Key {
    /// One spelling for each key, however the terminal reported it.
    fn new(mut code: KeyCode, mut modifiers: KeyModifiers) -> Self {
        if code == KeyCode::BackTab {
            (code, modifiers) = (KeyCode::Tab, modifiers | KeyModifiers::SHIFT);
        }
        if let KeyCode::Char(c) = &mut code {
            *c = crate::text::latin(*c);
            if modifiers.contains(KeyModifiers::SHIFT) {
                c.make_ascii_uppercase();
            }
            modifiers -= KeyModifiers::SHIFT;
            // The bytes 0x1C to 0x1F have two names each.
            if modifiers == KeyModifiers::CONTROL && ('4'..='7').contains(c) {
                *c = ['\\', ']', '^', '_'][*c as usize - '4' as usize];
            }
        }
        Self { code, modifiers }
    }

    fn is_text(self) -> bool {
        matches!(self.code, KeyCode::Char(_)) && self.modifiers.is_empty()
    }
}

impl From<KeyEvent> for Key {
    fn from(event: KeyEvent) -> Self {
        Self::new(event.code, event.modifiers)
    }
}

impl From<Key> for KeyEvent {
    fn from(key: Key) -> Self {
        Self::new(key.code, key.modifiers)
    }
}

impl FromStr for Key {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (mut rest, mut modifiers) = (text, KeyModifiers::NONE);
        let begins =
            |rest: &str, prefix: &str| rest.get(..prefix.len()).is_some_and(|it| it.eq_ignore_ascii_case(prefix));
        while let Some((prefix, modifier)) = MODIFIERS.iter().find(|(prefix, _)| begins(rest, prefix)) {
            (rest, modifiers) = (&rest[prefix.len()..], modifiers | *modifier);
        }
        let named = NAMED.iter().find(|(name, ..)| name.eq_ignore_ascii_case(rest)).map(|(.., code)| *code);
        let function = || rest.strip_prefix(['f', 'F'])?.parse().ok().filter(|n| (1..=24).contains(n)).map(KeyCode::F);
        let control = modifiers.contains(KeyModifiers::CONTROL);
        let letter =
            || rest.parse().ok().map(|c: char| KeyCode::Char(if control { c.to_ascii_lowercase() } else { c }));
        let code = named.or_else(function).or_else(letter);
        Ok(Self::new(
            code.with_context(|| format!("`{text}` is not a key; write it like `g`, `ctrl-g`, `alt-enter` or `f5`"))?,
            modifiers,
        ))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (prefix, _) in MODIFIERS.iter().filter(|(_, modifier)| self.modifiers.contains(*modifier)) {
            out.write_str(prefix)?;
        }
        match NAMED.iter().find(|(.., code)| *code == self.code) {
            Some((_, shown, _)) => out.write_str(shown),
            None => write!(out, "{}", self.code),
        }
    }
}

/// Each action's keys, in the order of the table.
#[derive(Clone, Debug)]
pub struct Keymap(Vec<Vec<Key>>);

impl Keymap {
    /// The defaults under the user's own bindings, which take their keys from any action that had them.
    pub fn new(rebound: &BTreeMap<String, KeyList>) -> Result<Self> {
        let defaults = TABLE.iter().map(|entry| entry.keys.iter().map(|key| key.parse()).collect::<Result<Vec<Key>>>());
        let mut keymap = Self(defaults.collect::<Result<_>>()?);
        let mut taken: Vec<(Action, Key)> = Vec::new();
        for (name, list) in rebound {
            keymap.bind(name, list, &mut taken).map_err(|why| BadSetting::new("keys", name, why))?;
        }
        let thief = taken.iter().find(|(_, key)| Action::Focus.entry().keys[0].parse().ok() == Some(*key));
        match thief.filter(|_| keymap.keys(Action::Focus).is_empty()) {
            Some((action, _)) => bail!(BadSetting::new(
                "keys",
                action.entry().name,
                "this is the focus key; give `focus` a key of its own"
            )),
            None => Ok(keymap),
        }
    }

    fn bind(&mut self, name: &str, list: &KeyList, taken: &mut Vec<(Action, Key)>) -> Result<()> {
        let entry = TABLE.iter().find(|entry| entry.name == name);
        let entry = entry.with_context(|| super::unknown("action", name, TABLE.iter().map(|entry| entry.name)))?;
        let keys = list.as_slice().iter().map(|key| key.parse()).collect::<Result<Vec<Key>>>()?;
        if entry.action == Action::Focus && (keys.len() != 1 || keys[0].is_text()) {
            bail!("`focus` needs one key that you never type to an agent, such as `ctrl-]` or `f12`");
        }
        let clashes = |(other, key): &&(Action, Key)| keys.contains(key) && other.group().meets(entry.group);
        if let Some((other, key)) = taken.iter().find(clashes) {
            bail!("`{}` and `{name}` are both bound to {key}; change one", other.entry().name);
        }
        for other in TABLE.iter().filter(|other| other.group.meets(entry.group)) {
            self.0[other.action as usize].retain(|key| !keys.contains(key));
        }
        taken.extend(keys.iter().map(|key| (entry.action, *key)));
        self.0[entry.action as usize] = keys;
        Ok(())
    }

    /// The key that moves the keyboard between a pane and Tenon.
    pub fn focus(&self) -> Key {
        self.keys(Action::Focus)[0]
    }

    /// What the server must know of the keyboard and the mouse.
    pub fn options(&self, settings: &UiSettings) -> Options {
        Options { focus_key: self.focus().into(), mouse: settings.mouse, kitty_keys: settings.kitty_keyboard }
    }

    pub fn keys(&self, action: Action) -> &[Key] {
        &self.0[action as usize]
    }

    /// The first of the offered actions that has this key.
    pub fn action(&self, key: Key, offered: &[Action]) -> Option<Action> {
        offered.iter().copied().find(|&action| self.keys(action).contains(&key))
    }

    /// What to press: the action's first key, or its name in the palette.
    pub fn label(&self, action: Action) -> String {
        match (self.keys(action).first(), self.keys(Action::Palette).first()) {
            (Some(key), _) => key.to_string(),
            (None, Some(palette)) => format!("{palette}{}", action.entry().name),
            (None, None) => action.entry().name.to_owned(),
        }
    }

    pub fn labels(&self, action: Action) -> String {
        self.keys(action).iter().map(Key::to_string).collect::<Vec<_>>().join(" ")
    }

    /// The tables of `docs/keys.md`.
    pub fn markdown(&self) -> String {
        let mut page = String::new();
        for group in TABLE.chunk_by(|a, b| a.group == b.group) {
            _ = writeln!(page, "\n## {}\n\n| Keys | Action | Does |\n|---|---|---|", group[0].group.title());
            for entry in group {
                let keys: Vec<_> = self.keys(entry.action).iter().map(|key| format!("`{key}`")).collect();
                _ = writeln!(page, "| {} | `{}` | {} |", keys.join(" ").replace('|', "\\|"), entry.name, entry.about);
            }
        }
        page
    }
}

#[cfg(test)]
mod tests {
    use super::super::action::Group;
    use super::*;

    fn keymap(bindings: &[(&str, &str)]) -> Result<Keymap> {
        Keymap::new(&bindings.iter().map(|&(name, key)| (name.to_owned(), KeyList::One(key.to_owned()))).collect())
    }

    fn pressed(c: char, modifiers: KeyModifiers) -> Key {
        KeyEvent::new(KeyCode::Char(c), modifiers).into()
    }

    #[test]
    fn no_two_actions_on_one_screen_share_a_default_key() {
        let keymap = keymap(&[]).unwrap();
        for (at, one) in TABLE.iter().enumerate() {
            for other in TABLE[at + 1..].iter().filter(|other| other.group.meets(one.group)) {
                // While a search is open, its `n` stands before the key that starts a task.
                let shadowed = (one.action, other.group) == (Action::New, Group::Reading);
                let shared = keymap.keys(one.action).iter().any(|key| keymap.keys(other.action).contains(key));
                assert!(shadowed || !shared, "{} and {}", one.name, other.name);
            }
        }
    }

    #[test]
    fn every_report_of_a_key_means_the_same_key() {
        for c in ['\\', '4', '₩'] {
            assert_eq!(pressed(c, KeyModifiers::CONTROL), "Ctrl-\\".parse().unwrap());
        }
        assert_eq!(pressed('ㅓ', KeyModifiers::NONE), "j".parse().unwrap());
        assert_eq!(pressed('ㅊ', KeyModifiers::CONTROL), "ctrl-c".parse().unwrap());
        assert_eq!(pressed('g', KeyModifiers::SHIFT), "G".parse().unwrap());
    }

    #[test]
    fn a_rebinding_takes_its_key_from_the_default_owner() {
        let keymap = keymap(&[("pause", "x")]).unwrap();
        assert_eq!(keymap.action("x".parse().unwrap(), &[Action::Reject, Action::Pause]), Some(Action::Pause));
        assert_eq!(keymap.label(Action::Reject), ":reject");
    }

    #[test]
    fn bad_bindings_are_explained() {
        let message = |bindings| format!("{:#}", keymap(bindings).unwrap_err());
        assert!(message(&[("aprove", "x")]).contains("did you mean `approve`"));
        assert!(message(&[("pause", "ctl-x")]).contains("`ctl-x` is not a key"));
        assert!(message(&[("pause", "x"), ("retry", "x")]).contains("both bound to x"));
        assert!(message(&[("focus", "f")]).contains("never type"));
        assert!(message(&[("pause", "ctrl-4")]).contains("a key of its own"));
    }
}

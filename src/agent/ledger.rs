//! What one launch has used, added up from its CLI's log as the log grows.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::Quota;
use super::log::{self, Cli, Entry};
use crate::engine::{Ending, Tokens, Usage};
use crate::text::headline;

/// Usage goes into the journal, which stays small.
const MOST_COMMANDS: usize = 500;
const LONGEST_COMMAND: usize = 300;

#[derive(Default)]
pub struct Ledger {
    /// The CLI and its state folder. Other programs keep no log that Tenon can read.
    source: Option<(Cli, PathBuf)>,
    /// The model that the role or its profile named.
    model: Option<String>,
    /// How far each file has been read, and whether half a line follows.
    read: BTreeMap<PathBuf, (u64, bool)>,
    answers: BTreeMap<String, (String, Tokens)>,
    pending: Option<(String, Tokens)>,
    costs: BTreeMap<String, f64>,
    /// A cost has been logged since the last answer.
    pub is_costed: bool,
    shell_calls: BTreeSet<String>,
    handoffs: BTreeSet<String>,
    /// How many of `handoffs` have had the tokens of their answer logged.
    handoffs_paid: usize,
    usage: Usage,
    /// The newest, until the watcher takes it.
    pub quota: Option<Quota>,
    pub failure: Option<Ending>,
}

impl Ledger {
    pub fn new(source: Option<(Cli, PathBuf)>, model: Option<String>) -> Self {
        Self { source, model, ..Self::default() }
    }

    pub fn catch_up(&mut self) {
        let Some((cli, state)) = self.source.clone() else { return };
        for path in log::within(cli, &state) {
            // What cannot be read stays unknown.
            _ = self.read_on(cli, &path);
        }
    }

    pub fn answers(&self) -> usize {
        self.answers.len()
    }

    /// The log covers the answers that made this many handoff calls, and those whose call the CLI itself refused.
    pub fn covers_handoffs(&self, calls: usize) -> bool {
        self.handoffs_paid >= calls.max(self.handoffs.len())
    }

    pub fn close(mut self) -> Usage {
        self.catch_up();
        for (model, tokens) in self.answers.into_values().chain(self.pending) {
            let sum = self.usage.tokens.entry(model).or_default();
            sum.input = sum.input.saturating_add(tokens.input);
            sum.cached = sum.cached.saturating_add(tokens.cached);
            sum.output = sum.output.saturating_add(tokens.output);
        }
        self.usage.skipped_lines += self.read.values().filter(|(_, torn)| *torn).count() as u32;
        Usage { cost_usd: self.costs.into_values().reduce(|a, b| a + b).filter(|usd| usd.is_normal()), ..self.usage }
    }

    fn read_on(&mut self, cli: Cli, path: &Path) -> io::Result<()> {
        let mut offset = self.read.get(path).map_or(0, |(offset, _)| *offset);
        let mut file = BufReader::new(File::open(path)?);
        file.seek(SeekFrom::Start(offset))?;
        let mut bytes = Vec::new();
        while let Some(length) = log::next_line(&mut file, &mut bytes)? {
            offset += length;
            match log::parse(cli, &bytes) {
                Some(line) => line.entries.into_iter().for_each(|entry| self.enter(entry)),
                None if bytes.trim_ascii().is_empty() => {}
                None => self.usage.skipped_lines += 1,
            }
        }
        self.read.insert(path.to_owned(), (offset, !bytes.is_empty()));
        Ok(())
    }

    pub fn enter(&mut self, entry: Entry) {
        match entry {
            Entry::Said { .. } | Entry::Output { .. } | Entry::Edited { .. } => {}
            Entry::Shell { id, command } => {
                if self.shell_calls.insert(id) && self.usage.commands.len() < MOST_COMMANDS {
                    self.usage.commands.push(headline(&command.replace('\n', "; "), LONGEST_COMMAND));
                }
            }
            Entry::Handoff { id } => {
                self.handoffs.insert(id);
                if self.pending.is_some() {
                    self.handoffs_paid = self.handoffs.len();
                }
            }
            Entry::Pending { alias, tokens } => {
                self.pending = Some((headline(self.model.as_ref().unwrap_or(&alias), 100), tokens));
            }
            Entry::Used { id, model, asked, tokens } => {
                self.usage.swapped_model |= asked.iter().chain(&self.model).any(|asked| !is_model(asked, &model));
                self.answers.insert(id, (headline(&model, 100), tokens));
                (self.handoffs_paid, self.pending, self.is_costed) = (self.handoffs.len(), None, false);
            }
            Entry::Cost { id, usd } => {
                self.costs.insert(id, usd);
                self.is_costed = true;
            }
            Entry::Quota(quota) => self.quota = Some(quota),
            Entry::Failed(ending) => self.failure = Some(ending),
        }
    }
}

/// `real` is what asking for `asked` should give: that model, a dated release of it, or one of that family.
fn is_model(asked: &str, real: &str) -> bool {
    let bare =
        |name: &str| name.rsplit('/').next().and_then(|name| name.split('[').next()).unwrap_or(name).to_lowercase();
    let (asked, real) = (bare(asked), bare(real));
    let is_date = |rest: &str| rest.len() > 6 && rest.chars().all(|c| c.is_ascii_digit() || c == '-');
    if asked.contains(|c: char| c.is_ascii_digit()) {
        real.strip_prefix(&asked).is_some_and(|rest| rest.is_empty() || is_date(rest))
    } else {
        // These leave the choice to the CLI.
        ["default", "auto", "best", "opusplan"].contains(&asked.as_str()) || real.contains(&asked)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_handoff_that_the_cli_itself_refused_does_not_pay_for_the_next() {
        let used = |id: &str| Entry::Used { id: id.into(), model: "m".into(), asked: None, tokens: Tokens::default() };
        let mut ledger = Ledger::default();
        for entry in [Entry::Handoff { id: "refused".into() }, used("1"), Entry::Handoff { id: "sent".into() }] {
            ledger.enter(entry);
        }
        assert!(!ledger.covers_handoffs(1));
        ledger.enter(used("2"));
        assert!(ledger.covers_handoffs(1));
    }

    #[test]
    fn a_family_or_a_dated_release_is_the_model_asked_for() {
        for (asked, real) in [("sonnet", "claude-sonnet-5-6"), ("opus[1m]", "claude-opus-5"), ("x/m-4", "m-4-20260101")]
        {
            assert!(is_model(asked, real), "{asked} {real}");
        }
        for (asked, real) in
            [("opus", "claude-sonnet-5"), ("gpt-6", "gpt-6-mini"), ("claude-sonnet-5", "claude-sonnet-5-6")]
        {
            assert!(!is_model(asked, real), "{asked} {real}");
        }
    }
}

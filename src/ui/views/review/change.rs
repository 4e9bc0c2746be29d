//! Which two trees the review compares, and all that is worked out from their diff. It is loaded off the interface's thread.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::Arc;

use anyhow::Result;

use crate::engine::{Edit, Task};
use crate::places::Places;
use crate::ui::diff::Diff;
use crate::ui::diff::callout::{RULES, callouts};
use crate::workspace::{self, DiffOptions};

/// About 20,000 lines, which git gives in 30 ms.
const START: u64 = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Span {
    #[default]
    All,
    /// From this tree to the present one.
    Since(String),
    /// One author's edit.
    Edit { by: String, from: String, to: String },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub from: String,
    pub to: String,
    pub context: u32,
    pub ignore_whitespace: bool,
    /// The ends of the whole change, whichever part of it is shown.
    pub base: String,
    pub tree: String,
}

pub struct Change {
    pub query: Query,
    /// The rest of the diff is still being read.
    pub is_cut: bool,
    pub diff: Arc<Diff>,
    /// For each file of `diff`.
    pub callouts: Vec<Vec<&'static str>>,
    /// No toggle hides anything from this one.
    pub whole: Arc<Diff>,
    /// The whole change's paths, by what they are called out for.
    pub called_out: BTreeMap<&'static str, Vec<String>>,
    /// Each changed rule file, with its bytes before and after.
    pub rules: Vec<(String, u64, u64)>,
}

impl Query {
    pub fn new(task: &Task, span: &Span, context: u32, ignore_whitespace: bool) -> Self {
        // Once all is committed, the change is what the task did from its start.
        let committed = task.start.as_ref().filter(|_| task.base.tree == task.tree && !task.commits.is_empty());
        let (base, tree) = (committed.map_or(&task.base, |start| &start.base).tree.clone(), task.tree.clone());
        let (from, to) = match span.clone() {
            Span::All => (base.clone(), tree.clone()),
            Span::Since(seen) => (seen, tree.clone()),
            Span::Edit { from, to, .. } => (from, to),
        };
        Self { from, to, context, ignore_whitespace, base, tree }
    }
}

impl Change {
    /// With `start_only`, a large diff is cut short, so that there is soon something to show.
    pub fn load(places: &Places, query: Query, start_only: bool) -> Result<Self> {
        let mut is_cut = false;
        let mut read = |from, to, options| {
            workspace::read_diff(places, from, to, &options, |patch| {
                let mut patch = patch.take(if start_only { START } else { u64::MAX });
                let diff = Diff::read(&mut patch)?;
                is_cut |= patch.limit() == 0;
                Ok(Arc::new(diff))
            })
        };
        let Query { from, to, base, tree, context, ignore_whitespace } = &query;
        let options =
            DiffOptions { context: *context, ignore_whitespace: *ignore_whitespace, ..DiffOptions::default() };
        let of_each = |diff: &Diff| diff.files.iter().map(|file| callouts(diff, file)).collect::<Vec<_>>();
        let diff = read(from, to, options)?;
        let callouts = of_each(&diff);
        let is_whole = (from, to, ignore_whitespace) == (base, tree, &false);
        let whole = if is_whole { diff.clone() } else { read(base, tree, DiffOptions::default())? };
        let (mut called_out, mut rules) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (file, reasons) in whole.files.iter().zip(if is_whole { callouts.clone() } else { of_each(&whole) }) {
            reasons.iter().for_each(|&reason| called_out.entry(reason).or_default().push(file.path.clone()));
            if reasons.contains(&RULES) {
                // A file that a tree does not hold has no size there.
                let size = |tree, path| workspace::read_file(places, tree, path).map_or(0, |bytes| bytes.len() as u64);
                rules.push((
                    file.path.clone(),
                    size(base, file.renamed_from.as_ref().unwrap_or(&file.path)),
                    size(tree, &file.path),
                ));
            }
        }
        Ok(Self { query, is_cut, diff, callouts, whole, called_out, rules })
    }
}

/// The edits since the last commit, each with its author's name.
pub fn edits(task: &Task) -> impl Iterator<Item = (&str, &Edit)> {
    let committed = task.commits.last().filter(|_| !task.state().has_ended());
    let first =
        committed.and_then(|commit| task.edits.iter().rposition(|edit| edit.to == commit.tree)).map_or(0, |at| at + 1);
    let author =
        |edit: &Edit| edit.launch.and_then(|number| task.launch(number)).map_or("you", |launch| &launch.order.role);
    task.edits[first..].iter().map(move |edit| (author(edit), edit))
}

impl Span {
    pub fn of(by: &str, edit: &Edit) -> Self {
        Self::Edit { by: by.to_owned(), from: edit.from.clone(), to: edit.to.clone() }
    }
}

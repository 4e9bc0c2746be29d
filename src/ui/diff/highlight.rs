//! Syntax and word highlights. The syntaxes load when the first diff is shown, off the interface's thread.

use std::ops::Range;
use std::sync::LazyLock;

use similar::{Algorithm, DiffTag};
use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};
use unicode_segmentation::UnicodeSegmentation;

use super::{Diff, Kind};
use crate::ui::theme::Ink;

pub type Marks = Vec<(Range<usize>, Ink)>;

/// Lines are highlighted in runs of at most this many, so that a long hunk costs only what is in view.
const RUN: usize = 200;

/// Longer lines are generated or minified, and slow to highlight.
const LONGEST_LINE: usize = 600;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_no_newlines);

/// The first that fits a scope counts.
static INKS: LazyLock<Vec<(Scope, Ink)>> = LazyLock::new(|| {
    let inks = [
        ("comment", Ink::Comment),
        ("string", Ink::String),
        ("constant", Ink::Constant),
        ("keyword.operator", Ink::Text),
        ("keyword", Ink::Keyword),
        ("storage", Ink::Keyword),
        ("entity.name.function", Ink::Function),
        ("support.function", Ink::Function),
        ("variable.function", Ink::Function),
        ("entity.name", Ink::Type),
        ("support.type", Ink::Type),
        ("support.class", Ink::Type),
        ("markup.heading", Ink::Strong),
    ];
    inks.into_iter().filter_map(|(name, ink)| Some((Scope::new(name).ok()?, ink))).collect()
});

/// The run of lines that is highlighted together with this one.
pub fn run_around(diff: &Diff, line: usize) -> Range<usize> {
    let file = &diff.files[diff.lines[line].file].lines;
    let start = line - (line - file.start) % RUN;
    start..file.end.min(start + RUN)
}

/// The marks of each line of a run.
pub fn syntax(diff: &Diff, run: Range<usize>) -> Vec<Marks> {
    let lines = &diff.lines[run];
    let path = &diff.files[lines[0].file].path;
    let name = path.rsplit('/').next().unwrap_or(path);
    let by = |key| SYNTAXES.find_syntax_by_extension(key);
    let Some(syntax) = by(name).or_else(|| by(name.rsplit('.').next()?)) else {
        return vec![Marks::new(); lines.len()];
    };
    let fresh = (ParseState::new(syntax), ScopeStack::new());
    let (mut old, mut new) = (fresh.clone(), fresh.clone());
    let marks = lines.iter().map(|line| match line.kind {
        Kind::Hunk => {
            (old, new) = (fresh.clone(), fresh.clone());
            None
        }
        Kind::Remark => None,
        Kind::Removed => marks_of(&mut old, &line.text),
        Kind::Added => marks_of(&mut new, &line.text),
        Kind::Same => {
            let marks = marks_of(&mut new, &line.text);
            old.clone_from(&new);
            marks
        }
    });
    marks.map(Option::unwrap_or_default).collect()
}

fn marks_of((parser, stack): &mut (ParseState, ScopeStack), text: &str) -> Option<Marks> {
    let steps = parser.parse_line(Some(text).filter(|text| text.len() <= LONGEST_LINE)?, &SYNTAXES).ok()?;
    let mut marks = Marks::new();
    for (range, step) in ScopeRangeIterator::new(&steps, text) {
        stack.apply(step).ok()?;
        let ink_of = |scope: &Scope| INKS.iter().find(|(known, _)| known.is_prefix_of(*scope)).map(|(_, ink)| *ink);
        marks.extend(
            stack.as_slice().iter().rev().find_map(ink_of).filter(|_| !range.is_empty()).map(|ink| (range, ink)),
        );
    }
    Some(marks)
}

/// The parts of a line that its partner lacks. Nothing, when the two have too little in common to compare.
pub fn changed_words(diff: &Diff, index: usize) -> Vec<Range<usize>> {
    let line = &diff.lines[index];
    let Some(partner) = line.partner.map(|partner| &diff.lines[partner]) else { return Vec::new() };
    if line.text.len().max(partner.text.len()) > LONGEST_LINE {
        return Vec::new();
    }
    let is_old = line.kind == Kind::Removed;
    let (old, new) = if is_old { (line, partner) } else { (partner, line) };
    let [old, new] = [old, new].map(|line| words(&line.text));
    let steps = similar::capture_diff_slices(Algorithm::Myers, &old, &new);
    let bytes = |words: &[&str]| words.iter().map(|word| word.len()).sum::<usize>();
    let (same, changed): (Vec<_>, Vec<_>) = steps.into_iter().partition(|step| step.tag() == DiffTag::Equal);
    let solid = |words: &[&str]| words.iter().map(|word| word.trim().len()).sum::<usize>();
    if same.iter().map(|step| solid(&old[step.old_range()])).sum::<usize>() * 3 < solid(&old).max(solid(&new)) {
        return Vec::new();
    }
    let own = if is_old { &old } else { &new };
    let ranges = changed.iter().map(|step| if is_old { step.old_range() } else { step.new_range() });
    ranges.map(|range| bytes(&own[..range.start])..bytes(&own[..range.end])).filter(|it| !it.is_empty()).collect()
}

/// Unicode's words, parted again at the dots and colons that join names in code.
fn words(text: &str) -> Vec<&str> {
    let is_joint = |c| matches!(c, '.' | ':');
    let parts = text.split_word_bounds().flat_map(|word| word.split_inclusive(is_joint));
    let apart = parts.flat_map(|part| <[_; 2]>::from(part.split_at(part.trim_end_matches(is_joint).len())));
    apart.filter(|word| !word.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keywords_and_changed_words_are_marked() {
        let diff = Diff::read(
            &b"diff --git a/a.rs b/a.rs\n@@ -1 +1 @@\n-let total = price.sum;\n+let total = cost.sum;\n"[..],
        )
        .unwrap();
        assert_eq!(syntax(&diff, run_around(&diff, 2))[2][0], (0..3, Ink::Keyword));
        let changed =
            |at: usize| changed_words(&diff, at).into_iter().map(|it| &diff.lines[at].text[it]).collect::<String>();
        assert_eq!((changed(1), changed(2)), ("price".into(), "cost".into()));
    }
}

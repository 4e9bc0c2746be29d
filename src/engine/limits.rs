//! The sizes past which input is refused, and the checks of shape that go with them.

use super::handoff::{Brief, Finding};
use super::patterns::Patterns;
use super::rules::{Refusal, ensure};

pub const GOAL: usize = 2 << 20;
pub const ARTIFACT: usize = 512 << 10;
/// A summary, a part of a brief, a repro, a reason, or a message from the user.
pub const TEXT: usize = 64 << 10;
/// A finding's title or path.
pub const LINE: usize = 4 << 10;
pub const FINDINGS_AT_ONCE: usize = 1_000;
pub const FINDINGS_IN_A_TASK: usize = 20_000;
pub const PATTERNS: usize = 1_000;
pub const CHILDREN: usize = 32;
pub const ID: usize = 64;

/// An id becomes a folder and part of a git ref.
pub fn check_id(id: &str) -> Result<(), Refusal> {
    let plain = id.starts_with(char::is_alphanumeric) && id.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    ensure!(
        plain && id.len() <= ID,
        "`{}` cannot be a task's id: use up to {ID} letters, digits, `-` and `_`, beginning with a letter or digit",
        crate::text::headline(id, 80)
    );
    Ok(())
}

pub fn check_text(what: &str, text: &str, limit: usize) -> Result<(), Refusal> {
    ensure!(!text.trim().is_empty(), "{what} is empty; write one");
    check_size(what, text, limit)
}

pub(super) fn check_size(what: &str, text: &str, limit: usize) -> Result<(), Refusal> {
    let (size, most) = (text.len().div_ceil(1024), limit >> 10);
    ensure!(text.len() <= limit, "{what} is {size} KiB, over the limit of {most} KiB; shorten it");
    ensure!(!text.contains('\0'), "{what} holds a NUL character; send text only");
    Ok(())
}

pub(super) fn check_findings(findings: &[Finding], so_far: usize) -> Result<(), Refusal> {
    let count = findings.len();
    ensure!(count <= FINDINGS_AT_ONCE, "{count} findings are over the limit of {FINDINGS_AT_ONCE}; keep the gravest");
    ensure!(count == 0 || so_far + count <= FINDINGS_IN_A_TASK, "a task's limit is {FINDINGS_IN_A_TASK} findings");
    findings.iter().try_for_each(|finding| {
        check_text("a finding's `title`", &finding.title, LINE)?;
        check_size("a finding's `path`", finding.path.as_deref().unwrap_or_default(), LINE)?;
        check_size("a finding's `repro`", finding.repro.as_deref().unwrap_or_default(), TEXT)
    })
}

pub(super) fn check_brief(brief: &Brief) -> Result<(), Refusal> {
    let Brief { goal, context, conventions, pitfalls, done, scope } = brief;
    let parts =
        [("goal", goal), ("context", context), ("conventions", conventions), ("pitfalls", pitfalls), ("done", done)];
    parts.iter().try_for_each(|(name, text)| check_text(&format!("the brief's `{name}`"), text, TEXT))?;
    ensure!(!scope.is_empty(), "the brief's `scope` is empty; list the paths that the worker may change");
    check_patterns(scope)
}

pub(super) fn check_patterns(patterns: &[String]) -> Result<(), Refusal> {
    ensure!(patterns.len() <= PATTERNS, "a scope's limit is {PATTERNS} patterns; name folders");
    patterns.iter().try_for_each(|pattern| check_size("a pattern", pattern, LINE))?;
    Patterns::new(patterns).map(drop).map_err(|error| Refusal(error.to_string()))
}

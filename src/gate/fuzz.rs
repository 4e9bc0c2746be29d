//! The entry point for the fuzzer.

use super::pattern::Check;
use crate::engine::PatternRule;

/// A regular expression on the first line, and then an artifact. Exactly one of its two gates is green.
pub fn artifact(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let Some((regex, artifact)) = text.split_once('\n') else { return };
    let outcome = |rule| Check::new(rule, regex, &[]).ok().map(|check| check.on_artifact(Some(artifact)).0);
    if let Some(forbidden) = outcome(PatternRule::Forbid) {
        assert_ne!(Some(forbidden), outcome(PatternRule::Require));
    }
}

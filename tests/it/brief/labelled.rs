//! The local check against 80 model-labelled briefs. The rules were written from `open.jsonl`; no rule
//! may be tuned on `kept.jsonl`, whose figures `--nocapture` prints for docs/briefs.md.

use serde::Deserialize;
use tenon::engine::Brief;

use super::{fired, record, replay};
use crate::reports::past::spec;
use crate::support::World;

const WARNINGS: [&str; 5] = ["publish", "person", "measure", "split", "instructions"];

#[derive(Deserialize)]
struct Labelled {
    language: String,
    /// `cites` or `edits` an instruction file, and the warnings that the brief deserves.
    labels: Vec<String>,
    brief: Brief,
}

/// Checks the blocks, and gives the number of warnings that were missed or false.
fn judge(lines: &str) -> usize {
    let all: Vec<Labelled> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let world = World::new();
    record(&world, spec("labelled", "delegate"), all.iter().map(|it| it.brief.clone()));
    let verdicts: Vec<Vec<String>> = replay(&world).iter().map(fired).collect();
    assert_eq!((all.len(), verdicts.len()), (40, 40));
    let has = |labelled: &Labelled, label: &str| labelled.labels.iter().any(|it| it == label);
    for (labelled, fired) in all.iter().zip(&verdicts) {
        assert_eq!(fired.iter().any(|it| it.starts_with("block")), has(labelled, "edits"), "{}", labelled.brief.goal);
    }
    let mut wrong = 0;
    for (language, warning) in ["en", "ko"].into_iter().flat_map(|language| WARNINGS.map(|it| (language, it))) {
        let count = |deserved: bool, warned: bool| {
            let own = all.iter().zip(&verdicts).filter(|(labelled, _)| labelled.language == language);
            own.filter(|(it, fired)| {
                has(it, warning) == deserved && fired.contains(&format!("warn {warning}")) == warned
            })
            .count()
        };
        let (hits, missed, false_alarms) = (count(true, true), count(true, false), count(false, true));
        println!("{language} {warning}: {hits} of {} found, {false_alarms} false alarms", hits + missed);
        wrong += missed + false_alarms;
    }
    wrong
}

#[test]
fn the_open_half_is_judged_as_labelled() {
    assert_eq!(judge(include_str!("labelled/open.jsonl")), 0);
}

#[test]
fn in_the_kept_half_every_edit_and_no_citation_is_blocked() {
    judge(include_str!("labelled/kept.jsonl"));
}

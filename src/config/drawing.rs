//! A flow as text: its steps from top to bottom, with an arc for each way back.

use std::fmt;

use unicode_width::UnicodeWidthStr;

use super::check::CheckedFlow;
use crate::engine::{Plan, Step};

/// From a review up to the step to which it sends work back, as rows.
struct Arc {
    to: usize,
    from: usize,
}

impl fmt::Display for CheckedFlow {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let flow = &self.plan.flow;
        writeln!(out, "{}{}", flow.name, if self.is_default { " (the default flow)" } else { "" })?;
        self.description.iter().try_for_each(|description| writeln!(out, "{description}"))?;
        let owner = flow.lead.as_ref().map_or_else(|| "You own".to_owned(), |lead| format!("The role {lead} owns"));
        writeln!(out, "{owner} the issue list. At most {} launches.\n", flow.max_launches)?;

        let (rows, arcs) = rows(&self.plan);
        let lanes = lanes(arcs);
        let width = rows.iter().map(|(name, _)| name.width()).max().unwrap_or_default();
        for (index, (name, text)) in rows.iter().enumerate() {
            writeln!(out, "{} {name}{}  {text}", gutter(&lanes, index), " ".repeat(width - name.width()))?;
        }
        Ok(())
    }
}

/// Each row is a step's id, or nothing where the step goes on, and a text.
fn rows(plan: &Plan) -> (Vec<(&str, String)>, Vec<Arc>) {
    let flow = &plan.flow;
    let (mut rows, mut first_rows, mut arcs) = (Vec::new(), Vec::new(), Vec::new());
    let writes = |role: &String| plan.roles[role].is_writer() && !flow.review_only;
    let mut has_changes = false;
    for (index, step) in flow.steps.iter().enumerate() {
        let roles = step.roles.iter().map(|role| if writes(role) { format!("{role} (writes)") } else { role.clone() });
        let sees = if step.sees.is_empty() { String::new() } else { format!("; sees {}", step.sees.join(", ")) };
        first_rows.push(rows.len());
        rows.push((step.id.as_str(), roles.collect::<Vec<_>>().join(" | ") + &sees));
        if let Some(target) = step.back.as_ref().and_then(|back| flow.position(back)) {
            arcs.push(Arc { to: first_rows[target], from: first_rows[index] });
        }
        rows.extend(Some(terms(step)).filter(|terms| !terms.is_empty()).map(|terms| ("", terms)));
        has_changes |= step.roles.iter().any(writes);
        if has_changes && (step.sign_off || index + 1 == flow.steps.len()) {
            rows.push(("SIGN-OFF", "you approve the tree, and Tenon commits it".to_owned()));
        }
    }
    (rows, arcs)
}

fn terms(step: &Step) -> String {
    let gates: Vec<_> = step.gates.iter().map(ToString::to_string).collect();
    let count = |n: u32, one: &str, many: &str| format!("{n} {}", if n == 1 { one } else { many });
    let terms = [
        (!gates.is_empty()).then(|| format!("gates {} in {}", gates.join(", "), count(step.tries, "try", "tries"))),
        step.freeze.then(|| "freezes its files".to_owned()),
        step.back.as_ref().map(|back| format!("back to {back} for {}", count(step.rounds, "round", "rounds"))),
        step.arbiter.as_ref().map(|arbiter| format!("arbiter {arbiter}")),
        step.converse.then(|| "talks with you".to_owned()),
        step.confirm.then(|| "you confirm".to_owned()),
    ];
    terms.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

/// Arcs that do not overlap share a lane. The first lane is nearest to the text.
fn lanes(arcs: Vec<Arc>) -> Vec<Vec<Arc>> {
    let mut lanes: Vec<Vec<Arc>> = Vec::new();
    for arc in arcs {
        match lanes.iter_mut().find(|lane| lane.iter().all(|earlier| earlier.from < arc.to)) {
            Some(lane) => lane.push(arc),
            None => lanes.push(vec![arc]),
        }
    }
    lanes
}

fn gutter(lanes: &[Vec<Arc>], row: usize) -> String {
    let (mut drawn, mut line, mut is_target) = (" ".to_owned(), ' ', false);
    for lane in lanes.iter().rev() {
        let arc = lane.iter().find(|arc| (arc.to..=arc.from).contains(&row));
        let (begins, ends) = (arc.is_some_and(|arc| arc.to == row), arc.is_some_and(|arc| arc.from == row));
        drawn.push(match (arc, line) {
            (None, _) => line,
            (_, ' ') if begins => '┌',
            (_, ' ') if ends => '└',
            _ if begins => '┬',
            _ if ends => '┴',
            _ => '│',
        });
        if begins || ends {
            line = '─';
        }
        is_target |= begins;
    }
    drawn.push(if is_target { '>' } else { line });
    drawn
}

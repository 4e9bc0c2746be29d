//! Watches a stream of events for a broken promise. It keeps its own account, and trusts none of the task's.

use std::collections::{BTreeMap, BTreeSet};

use tenon::engine::*;

#[derive(Default)]
pub struct Promises {
    /// The tree that the user last named in an approval.
    named: Option<String>,
    approved: Option<String>,
    green: BTreeSet<(String, String)>,
    waived: BTreeSet<String>,
    cursor: usize,
    rounds: BTreeMap<usize, u32>,
    launches: u32,
    launch_grants: u32,
    /// A role has run since the last audit.
    unaudited: bool,
}

impl Promises {
    pub fn watch(&mut self, plan: &Plan, input: &Input, events: &[Event]) {
        let by_user = matches!(input, Input::User(_));
        if let Input::User(Command::Approve { tree, .. }) = input {
            self.named = Some(tree.clone());
        }
        for event in events {
            match event {
                Event::Entered(step) => self.cursor = *step,
                Event::Gated(result) if result.outcome == GateOutcome::Green && !result.warm => {
                    self.green.insert((result.name.clone(), result.tree.clone()));
                }
                Event::Waived { gate, .. } => {
                    assert!(by_user, "only the user waives");
                    self.waived.insert(gate.clone());
                }
                Event::Approved(approval) => {
                    assert_eq!(self.named.take().as_ref(), Some(&approval.tree), "the user named that tree");
                    let named = plan.flow.steps[..=self.cursor].iter().flat_map(|step| &step.gates);
                    for gate in named.filter(|gate| !gate.must_fail && !self.waived.contains(&gate.name)) {
                        assert!(
                            self.green.contains(&(gate.name.clone(), approval.tree.clone())),
                            "{gate} is not green"
                        );
                    }
                    self.approved = Some(approval.tree.clone());
                }
                Event::Committed(revision) => {
                    assert_eq!(self.approved.take().as_ref(), Some(&revision.tree), "one commit for each approval");
                }
                Event::Launched(order) if order.duty != Duty::Talk => {
                    self.launches += 1;
                    self.unaudited = true;
                    assert!(self.launches <= plan.flow.max_launches * (1 + self.launch_grants), "launches are capped");
                    assert!((1..=plan.flow.ceiling).contains(&order.attempt), "tries are capped");
                }
                Event::Limits { .. } | Event::TryGranted(_) | Event::RoundsReset => {
                    assert!(by_user, "only the user lifts a cap");
                    self.launch_grants += u32::from(matches!(event, Event::Limits { .. }));
                    self.rounds.retain(|_, _| *event != Event::RoundsReset);
                }
                Event::RoundSpent => {
                    let rounds = self.rounds.entry(self.cursor).or_default();
                    *rounds += 1;
                    assert!(*rounds <= plan.flow.max_rounds, "rounds are capped");
                }
                Event::Snapshot { launch: Some(_), .. } => self.unaudited = false,
                Event::Snapshot { launch: None, .. } | Event::Gated(_) => {
                    assert!(!self.unaudited, "a role's changes went round the audit");
                }
                _ => {}
            }
        }
    }
}

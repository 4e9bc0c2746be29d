//! Which agent plays a role. Only availability decides: poor work never causes a switch.

use super::facts::{Ending, Time, Unavailable};
use super::phase::Duty;
use super::plan::{AgentChoice, Role};
use super::rules::Outside;
use super::task::{Launch, Task};

/// An agent profile, as the server knows it now.
#[derive(Clone, Debug, PartialEq)]
pub struct Agent {
    pub profile: String,
    pub vendor: String,
    /// Why it cannot be launched: it is missing, or not logged in.
    pub usable: Result<(), String>,
    /// It serves roles that name no agent.
    pub by_default: bool,
    /// Little of its quota is left.
    pub low: bool,
    pub limited_until: Option<Time>,
}

/// Why no agent can take a role.
pub(super) struct NoAgent {
    pub why: String,
    /// Waiting may help.
    pub passing: bool,
    pub until: Option<Time>,
}

impl Task {
    /// Refuses a plan with a role that no agent could play, before anything is created.
    pub fn check_agents(&self, agents: &[Agent]) -> Result<(), String> {
        for role in self.plan().roles.values() {
            let choices = self.choices(role, agents);
            let reasons: Vec<_> = choices.iter().filter_map(|choice| usable(choice, agents).err()).collect();
            if reasons.len() == choices.len() {
                return Err(format!("no agent can play the role `{}`: {}", role.name, reasons.join("; ")));
            }
        }
        Ok(())
    }

    /// The best agent that has not had its turn among the launches `so_far`, and its vendor.
    pub(super) fn route(
        &self,
        role: &Role,
        duty: &Duty,
        so_far: &[u32],
        outside: &Outside,
    ) -> Result<(AgentChoice, String), NoAgent> {
        let own = |launch: &&Launch| launch.order.role == role.name;
        let tried: Vec<_> = so_far.iter().filter_map(|&number| self.launch(number)).filter(own).collect();
        let (mut open, mut reasons, mut passing, mut resets) = (Vec::new(), Vec::new(), false, Vec::new());
        for choice in self.choices(role, &outside.agents) {
            let failed = tried.iter().filter(|launch| launch.order.agent == choice).find_map(|it| it.ending());
            match (failed, usable(&choice, &outside.agents)) {
                (Some(Ending::Unavailable { cause, detail, until }), _) => {
                    reasons.push(format!("{choice} {}: {detail}", cause.describe()));
                    passing |= *cause != Unavailable::CannotStart;
                    resets.extend(*until);
                }
                (_, Err(why)) => reasons.push(why),
                (_, Ok(agent)) if agent.limited_until.is_some_and(|until| until > outside.now) => {
                    reasons.push(format!("{choice} {}", Unavailable::Limit.describe()));
                    passing = true;
                    resets.extend(agent.limited_until);
                }
                (_, Ok(agent)) => open.push((choice, agent)),
            }
        }
        let seat = duty.seat();
        let previous = self.launches.iter().rfind(own).filter(|launch| {
            let same_duty = launch.order.step == self.cursor && launch.order.duty.seat() == seat;
            same_duty && (self.tries(seat).used > 1 || launch.ending() == Some(&Ending::Interrupted))
        });
        let avoided = self.reviewed_vendor(role, duty);
        let best = open.into_iter().min_by_key(|(choice, agent)| {
            let switches = previous.is_some_and(|launch| launch.order.agent != *choice);
            (switches, agent.low, avoided == Some(&agent.vendor))
        });
        best.map(|(choice, agent)| (choice, agent.vendor.clone())).ok_or_else(|| NoAgent {
            why: format!("no agent is left for the role `{}`: {}", role.name, reasons.join("; ")),
            passing,
            until: resets.into_iter().filter(|&reset| reset > outside.now).min(),
        })
    }

    fn choices(&self, role: &Role, agents: &[Agent]) -> Vec<AgentChoice> {
        let mut choices = match &self.spec.writer {
            Some(writer) if role.is_writer() && !self.is_lead(&role.name) => vec![writer.clone()],
            _ if role.agents.is_empty() => {
                // Those that are not installed are worth naming only when none is.
                let defaults = agents.iter().filter(|agent| agent.by_default);
                let any_usable = defaults.clone().any(|agent| agent.usable.is_ok());
                let wanted = defaults.filter(|agent| agent.usable.is_ok() || !any_usable);
                wanted.map(|agent| agent.profile.as_str().into()).collect()
            }
            _ => role.agents.clone(),
        };
        for choice in &mut choices {
            choice.model = choice.model.take().or_else(|| role.models.get(&choice.profile).cloned());
        }
        choices
    }

    /// The vendor whose work a reviewer is to judge, unless the role lists its own agents.
    fn reviewed_vendor(&self, role: &Role, duty: &Duty) -> Option<&String> {
        if *duty != Duty::Step || role.is_writer() || !role.agents.is_empty() {
            return None;
        }
        let back = self.step().back.as_ref().and_then(|back| self.plan().flow.position(back));
        let mut orders = self.launches.iter().rev().map(|launch| &launch.order).filter(|it| it.duty == Duty::Step);
        let reviewed = orders.find(|order| back.map_or(self.role(order).is_writer(), |back| order.step == back));
        reviewed.map(|order| &order.vendor)
    }
}

fn usable<'a>(choice: &AgentChoice, agents: &'a [Agent]) -> Result<&'a Agent, String> {
    let profile = &choice.profile;
    let agent = agents.iter().find(|agent| agent.profile == *profile).ok_or_else(|| {
        format!("there is no agent profile `{profile}`; write agents/{profile}.toml in your Tenon config folder")
    })?;
    agent.usable.clone().map(|()| agent)
}

//! The server's side of one launch: its reports, and the role tools.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};

use super::{Server, log};
use crate::agent::Desk;
use crate::engine::{Ending, Handoff, Input, Order, Report, Task, Tool, Unavailable, child_id};
use crate::protocol::status::issues_json;
use crate::{brief, memory, workspace};

pub(super) struct LaunchDesk {
    pub server: Arc<Server>,
    pub task: String,
    pub order: Order,
}

impl Desk for LaunchDesk {
    fn report(&self, report: Report) {
        if let Report::Ended(Ending::Unavailable { cause: Unavailable::Limit, until: Some(until), .. }) = &report {
            self.server.lock().surroundings.set_limit(&self.order.agent.profile, *until);
        }
        // A refusal only means that the launch has ended since.
        if let Err(error) = self.feed(report)
            && !error.is::<crate::engine::Refusal>()
        {
            log(error);
        }
    }

    fn call(&self, tool: Tool, arguments: Value) -> Result<Value, String> {
        self.use_tool(tool, arguments).map_err(|error| format!("{error:#}"))
    }
}

impl LaunchDesk {
    fn use_tool(&self, tool: Tool, arguments: Value) -> Result<Value> {
        let task = self.live_task()?;
        ensure!(task.tools(&self.order).contains(&tool), "this role has no `{}` tool", tool.name());
        let malformed = || format!("the arguments of `{}` are malformed", tool.name());
        match tool {
            Tool::Handoff => self.hand_off(task, serde_json::from_value(arguments).with_context(malformed)?),
            Tool::Issues => Ok(issues_json(&task.list_for(&self.order))),
            Tool::Triage => {
                drop(task);
                self.feed(Report::Triage(serde_json::from_value(arguments).with_context(malformed)?))?;
                Ok(issues_json(&self.live_task()?.list))
            }
            Tool::MemorySearch | Tool::MemoryRead => {
                memory::call(&self.server.places, tool, arguments).map_err(|why| anyhow!(why))
            }
        }
    }

    fn hand_off(&self, task: Arc<Task>, handoff: Handoff) -> Result<Value> {
        let places = &self.server.places;
        let files = if handoff.children.is_empty() { Vec::new() } else { workspace::files_of(places, &task.tree)? };
        task.check_handoff(&self.order, &handoff, &files)?;
        for id in handoff.children.iter().map(|child| child_id(&self.task, &child.id)) {
            let taken = places.journal(&id).exists() || workspace::branch_exists(places, &id)?;
            ensure!(!taken, "the task or branch {id} exists already; give that child another `id`");
        }
        let briefs = handoff.brief.iter().chain(handoff.children.iter().map(|child| &child.brief));
        let checks: Vec<_> = briefs.clone().map(|brief| brief::check(places, task.plan(), brief)).collect();
        // The engine would otherwise have to copy the task in order to change it.
        drop(task);
        for (brief, check) in briefs.zip(&checks).filter(|(_, check)| !check.blocks.is_empty()) {
            self.feed(Report::BriefBlocked(Box::new(brief.clone()), check.clone()))?;
        }
        let warnings: Vec<_> = checks.iter().flat_map(|check| check.warnings.clone()).collect();
        self.feed(Report::Handoff { handoff: Box::new(handoff), checks })?;
        Ok(
            json!({ "accepted": true, "message": "Handoff accepted. Your work is done; stop now.", "warnings": warnings }),
        )
    }

    fn live_task(&self) -> Result<Arc<Task>> {
        let task = self.server.lock().active.get(&self.task).map(|active| active.task.clone());
        let live = task.filter(|task| task.launch(self.order.number).is_some_and(|launch| launch.is_live()));
        live.context("this launch has ended; stop work")
    }

    fn feed(&self, report: Report) -> Result<()> {
        self.server.lock().feed(&self.server, &self.task, Input::Role(self.order.number, report))
    }
}

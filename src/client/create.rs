//! Starting tasks. All that can be refused is refused before anything is created.

use anyhow::{Result, anyhow, bail, ensure};
use unicode_normalization::UnicodeNormalization;

use super::connection::Connection;
use super::tasks::tasks_in;
use crate::config::Config;
use crate::engine::limits::{self, check_id, check_text};
use crate::engine::{AgentChoice, Spec, Task, branch_of};
use crate::places::Places;
use crate::protocol::control::{Reply, Request, WireEnv};
use crate::protocol::status::Status;
use crate::{agent, journal, workspace};

#[derive(Clone, Debug, Default)]
pub struct NewTask {
    pub goal: String,
    pub flow: Option<String>,
    /// Made from the goal when absent.
    pub id: Option<String>,
    pub from: Option<String>,
    pub after: Vec<String>,
    /// Agents that each build the goal, in a task of their own.
    pub compare: Vec<String>,
    pub budget: Option<u64>,
}

pub struct Created {
    pub tasks: Vec<Status>,
    /// What the user should know, such as that uncommitted work was left out.
    pub notices: Vec<String>,
}

pub fn create(places: &Places, new: NewTask) -> Result<Created> {
    places.repo()?;
    check_text("the goal", &new.goal, limits::GOAL)?;
    ensure!(new.compare.len() != 1, "a comparison needs two agents or more, as in `--compare claude,codex`");
    new.after.iter().try_for_each(|id| journal::find(places, id).map(drop))?;
    let config = Config::load(places)?;
    let plan = config.plan(places, new.flow.as_deref());
    // What is wrong with the repository comes before what is wrong with its flow.
    let review_only = plan.as_ref().is_ok_and(|plan| plan.flow.review_only);
    let (origin, notices) = workspace::origin(places, new.from.as_deref(), review_only)?;
    let template = Spec {
        id: String::new(),
        goal: new.goal.trim().to_owned(),
        plan: plan?,
        origin,
        after: new.after,
        parent: None,
        brief: None,
        writer: None,
        rivals: Vec::new(),
        budget: new.budget.or(config.tasks.budget.map(Into::into)),
    };
    let agents = agent::roster(places, &WireEnv::current().into())?;
    let stem = new.id.clone().unwrap_or_else(|| slug(&template.goal));
    for attempt in 1..u32::MAX {
        let specs =
            specs(&template, if attempt == 1 { stem.clone() } else { format!("{stem}-{attempt}") }, &new.compare);
        for spec in &specs {
            check_id(&spec.id)?;
            Task::new(spec.clone(), 0)?.check_agents(&agents).map_err(|why| anyhow!(why))?;
        }
        if are_free(places, &specs)? {
            match Connection::open(places, &Request::New { specs, env: WireEnv::current() })?.1 {
                // Another `new` took the id in the meantime.
                Reply::Taken => {}
                reply => {
                    return Ok(Created { tasks: tasks_in(reply)?.tasks, notices: [config.notices, notices].concat() });
                }
            }
        }
        ensure!(
            new.id.is_none(),
            "the task {stem} or the branch {} exists already; choose another id",
            branch_of(&stem)
        );
    }
    bail!("no id that begins with {stem} is free; give one with `--id`")
}

fn are_free(places: &Places, specs: &[Spec]) -> Result<bool> {
    for Spec { id, .. } in specs {
        if places.journal(id).exists() || workspace::branch_exists(places, id)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn specs(template: &Spec, id: String, compare: &[String]) -> Vec<Spec> {
    if compare.is_empty() {
        return vec![Spec { id, ..template.clone() }];
    }
    let names: Vec<_> = compare.iter().map(|agent| slug(agent)).collect();
    let id_of = |(index, name): (usize, &String)| match names.iter().filter(|other| *other == name).count() {
        1 => format!("{id}-{name}"),
        _ => format!("{id}-{name}-{}", index + 1),
    };
    let ids: Vec<_> = names.iter().enumerate().map(id_of).collect();
    let spec = |(id, agent): (&String, &String)| Spec {
        id: id.clone(),
        writer: Some(AgentChoice::from(agent.as_str())),
        rivals: ids.iter().filter(|other| *other != id).cloned().collect(),
        ..template.clone()
    };
    ids.iter().zip(compare).map(spec).collect()
}

/// The first few words, in whatever script.
fn slug(text: &str) -> String {
    let line: String = crate::text::headline(text, 200).to_lowercase().nfc().collect();
    let words = line.split(|c: char| !c.is_alphanumeric()).filter(|word| !["", "a", "an", "the"].contains(word));
    // In bytes, leaving room in an id for a rival's or a child's name.
    let longest = if line.chars().any(|c| c.is_alphanumeric() && !c.is_ascii()) { 36 } else { 24 };
    let mut slug = String::new();
    for word in words.take(4) {
        if !slug.is_empty() && slug.len() + word.len() >= longest {
            break;
        }
        slug += if slug.is_empty() { "" } else { "-" };
        slug += &word[..word.floor_char_boundary(longest)];
    }
    if slug.is_empty() { "task".to_owned() } else { slug }
}

#[cfg(test)]
mod tests {
    use super::slug;

    #[test]
    fn an_id_is_the_first_words_of_the_goal() {
        assert_eq!(slug("# Fix the cart's total, quickly and well\nmore"), "fix-cart-s-total");
        assert_eq!(slug("장바구니 고치기"), "장바구니-고치기");
        assert_eq!(slug("Cafe\u{301} ÜBER"), "café-über");
        assert_eq!((slug(&"字".repeat(99)), slug("?!")), ("字".repeat(12), "task".to_owned()));
        assert_eq!(slug("--rm -rf ../"), "rm-rf");
    }
}

use std::collections::BTreeMap;
use std::io::{Write, stdout};

use anyhow::Result;

use super::report::table;
use crate::brief::{Checker, Fate, Replay};
use crate::config::Config;
use crate::journal;
use crate::places::Places;

/// See how well the brief check does
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run today's check over past briefs, beside what really happened to each
    Replay {
        /// Do not ask the decision model, which costs one request for each brief
        #[arg(long)]
        local: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

pub fn run(Args { command: Command::Replay { local, json } }: Args) -> Result<()> {
    let places = Places::here()?;
    places.repo()?;
    let mut config = Config::of_user(&places)?;
    config.brief.model.take_if(|_| local);
    let checker = Checker::new(&places, &config)?;
    let (tasks, errors) = journal::load_all(&places)?;
    let mut replay = Replay::new(&checker);
    for task in &tasks {
        let records = journal::records(&places.journal(task.id()))?;
        replay.add(&checker, task, records.iter().flat_map(|record| &record.events));
    }
    let text = if json { serde_json::to_string(&replay)? } else { tables(&replay) };
    writeln!(stdout(), "{}", text.trim_end())?;
    super::left_out(errors)
}

fn tables(replay: &Replay) -> String {
    let briefs = replay.briefs.iter().map(|brief| {
        let hits = brief.judgement.hits.iter();
        let mut said: Vec<_> =
            hits.map(|it| format!("{} {}", if it.blocks { "block" } else { "warn" }, it.question)).collect();
        said.dedup();
        said.extend(brief.judgement.skipped.as_ref().map(|_| "model skipped".to_owned()));
        let verdict = if said.is_empty() { "pass".to_owned() } else { said.join(", ") };
        vec![brief.task.clone(), verdict, brief.fate.name().to_owned(), brief.goal.clone()]
    });
    let Some(briefs) = table("Briefs", "TASK|CHECK|OUTCOME|GOAL", briefs) else {
        return "No briefs yet. A flow whose lead hands off a brief records them.".to_owned();
    };
    let row = |(name, fates): (&str, &BTreeMap<Fate, u32>)| {
        let counts = Fate::ALL.map(|fate| fates.get(&fate).copied().unwrap_or(0).to_string());
        std::iter::once(name.to_owned()).chain(counts).collect()
    };
    let questions = replay.questions.iter().map(|(name, fates)| (name.as_str(), fates));
    let questions = questions.chain([("(none fired)", &replay.unremarked)]).map(row);
    let headings = format!("QUESTION|{}", Fate::ALL.map(Fate::name).join("|").to_uppercase());
    let skipped = replay.briefs.iter().rev().find_map(|brief| brief.judgement.skipped.as_deref());
    let skipped =
        skipped.map(|why| format!("The decision model was last skipped because {}", crate::text::visible(why)));
    let sections = [Some(briefs), table("Outcomes where each question fired", &headings, questions), skipped];
    sections.into_iter().flatten().collect::<Vec<_>>().join("\n")
}

use std::fs;
use std::io::{Write, stdout};

use anyhow::Result;

use crate::config::Config;
use crate::journal;
use crate::places::Places;
use crate::report::{Report, Sheet, Split};
use crate::text::{columns, span, utc};

/// Show what planning, review and each subscription cost
#[derive(clap::Args)]
pub struct Args {
    /// Print one row for each task, for a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Count the tasks of all your repositories, which share your subscriptions
    #[arg(long)]
    all: bool,
}

pub fn run(args: Args) -> Result<()> {
    let here = Places::here()?;
    let states: Vec<_> = match args.all {
        true => {
            fs::read_dir(here.state_root.join("repos")).into_iter().flatten().flatten().map(|it| it.path()).collect()
        }
        false => here.repo().map(|_| vec![here.state.clone()])?,
    };
    let (mut tasks, mut errors, mut sheet) = (Vec::new(), Vec::new(), Sheet::new()?);
    for places in states.into_iter().map(|state| Places { state, ..here.clone() }) {
        let (loaded, unreadable) = journal::load_all(&places)?;
        for task in loaded.iter().filter(|_| args.csv) {
            sheet.add(task, journal::records(&places.journal(task.id()))?.iter().flat_map(|record| &record.events))?;
        }
        tasks.extend(loaded);
        errors.extend(unreadable);
    }
    let mut out = stdout().lock();
    if args.csv {
        out.write_all(&sheet.finish()?)?;
    } else {
        let report = Report::of(&tasks, &Config::of_user(&here)?, journal::now());
        let text = if args.json { serde_json::to_string(&report)? } else { tables(&report) };
        writeln!(out, "{}", text.trim_end())?;
    }
    super::left_out(errors)
}

fn tables(report: &Report) -> String {
    if report.tasks.is_empty() {
        return "No tasks yet. Start one with `tenon new GOAL`.".to_owned();
    }
    let percent = |share: Option<f64>| share.map_or_else(|| "unknown".to_owned(), |it| format!("{:.0}%", it * 100.0));
    let tax = |split: Option<Split>| percent(split.and_then(|split| split.tax()));
    let money = |amount: Option<f64>| amount.map_or_else(|| "unknown".to_owned(), |amount| format!("{amount:.2}"));
    let tasks = report.tasks.iter().map(|task| {
        let (time, state) = (task.time_split_ms, task.state.name().to_owned());
        let [tokens, you] = [task.tokens.to_string(), span(task.coordination_ms)];
        vec![
            task.id.clone(),
            task.flow.clone(),
            state,
            tokens,
            tax(task.token_split),
            span(time.total()),
            tax(Some(time)),
            you,
        ]
    });
    let flows = report.flows.iter().map(|flow| {
        let mut row = vec![flow.flow.clone(), flow.tasks.to_string(), flow.accepted.to_string()];
        if flow.tasks > 0 {
            row.extend([tax(flow.token_split), tax(Some(flow.time_split_ms))]);
        }
        if let Some(ms) = flow.ms_per_accepted {
            row.extend([flow.tokens_per_accepted.map_or_else(|| "unknown".to_owned(), |it| it.to_string()), span(ms)]);
        }
        row
    });
    let subscriptions = report.subscriptions.iter().map(|bill| {
        vec![
            bill.profile.clone(),
            money(bill.monthly_price),
            bill.launches.to_string(),
            if bill.launches == 0 { "none".to_owned() } else { bill.tokens.to_string() },
            span(bill.ms),
            bill.accepted.to_string(),
            format!("{} of {}", bill.reworked, bill.builds),
            if bill.accepted == 0 { "none accepted".to_owned() } else { money(bill.cost_per_accepted) },
        ]
    });
    let weeks = report.weeks.iter().filter(|week| week.task_ms > 0);
    let weeks = weeks
        .map(|week| vec![utc(week.ends), span(week.task_ms), span(week.coordination_ms), percent(week.coordination())]);
    let sections = [
        table(
            "Tasks. The tax is the share that did not go to building",
            "TASK|FLOW|STATE|TOKENS|TOKEN TAX|TIME|TIME TAX|YOUR TIME",
            tasks,
        ),
        table("Flows", "FLOW|TASKS|ACCEPTED|TOKEN TAX|TIME TAX|TOKENS/ACCEPTED|TIME/ACCEPTED", flows),
        table(
            "Subscriptions, last 30 days",
            "AGENT|PRICE|LAUNCHES|TOKENS|TIME|ACCEPTED|REWORK|COST/ACCEPTED",
            subscriptions,
        ),
        table("Your coordination", "WEEK TO|TASK TIME|YOUR TIME|SHARE", weeks),
        report.warning.as_ref().map(|warning| format!("Warning: {warning}")),
    ];
    sections.into_iter().flatten().collect::<Vec<_>>().join("\n")
}

/// Nothing if there are no rows.
pub(super) fn table(title: &str, headings: &str, rows: impl Iterator<Item = Vec<String>>) -> Option<String> {
    let rows: Vec<Vec<String>> =
        std::iter::once(headings.split('|').map(str::to_owned).collect()).chain(rows).collect();
    (rows.len() > 1).then(|| format!("{title}\n{}", columns(&rows)))
}

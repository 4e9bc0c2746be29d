//! Actions on the project as a whole: a new task, set-up, the look, and the commands that only print.

use std::num::NonZeroU64;

use anyhow::{Context, Result, ensure};

use super::action::Action;
use super::deed::{Deed, Done};
use super::layout::Layout;
use super::model::Model;
use super::programs;
use super::theme::{Ink, Theme};
use super::view::{Ctx, Effect};
use super::views::{Choice, Field, Form, Picker};
use super::widgets::doc::Doc;
use super::widgets::line::Line;
use crate::client::{self, NewTask};
use crate::config::{self, Config, Kind, UiSettings, init};

pub fn is_unset(model: &Model) -> bool {
    model.places.repo.as_ref().is_some_and(|repo| !repo.root.join(".tenon").exists())
}

pub fn begin(action: Action, cx: &mut Ctx) {
    let (model, places) = (cx.model, &cx.model.places);
    let opened = match action {
        Action::New => new_task(model).map(|form| cx.open(form)),
        Action::Init => set_up(model).map(|form| cx.open(form)),
        Action::Reload => Config::of_user(places).map(|config| {
            cx.say("The config was read again.");
            cx.effects.push(Effect::Restyle(config.ui.into()));
        }),
        Action::Theme if model.display.no_colour => return cx.say("NO_COLOR is set, so no theme is used."),
        Action::Theme => {
            let describe = |name: &str| match name {
                "auto" => Ok("Dark or light, as the terminal is".to_owned()),
                _ => Theme::load(places, name, &Default::default()).map(|theme| theme.description),
            };
            let names = ["auto".to_owned()].into_iter().chain(config::names(places, Kind::Theme)).collect();
            return cx.open(restyler(model, "Theme", names, describe, |settings| &mut settings.theme));
        }
        Action::Layout => {
            let describe = |name: &str| Layout::load(places, name).map(|layout| layout.description);
            return cx
                .open(restyler(model, "Layout", config::names(places, Kind::Layout), describe, |it| &mut it.layout));
        }
        Action::Check | Action::Doctor => return cx.perform(programs::tenon(&[action.entry().name])),
        Action::Ingest => return cx.perform(programs::tenon(&["memory", "ingest"])),
        Action::Clean => {
            let clean = Form::new("Clean", "clean", |_, _| Ok(Some(programs::tenon(&["clean"]))));
            return cx.open(clean.saying(Doc::of("Remove the worktrees and other files of what is safely finished?")));
        }
        Action::ExportCsv => {
            let csv = |places: &_| programs::output_of(places, &["report", "--csv"]);
            let save =
                Form::new("Save the report as CSV", "save", move |values, _| Ok(Some(programs::save(&values[0], csv))));
            return cx.open(save.with(Field::line("File", "tenon-report.csv")));
        }
        Action::Run => {
            let run = Form::new("Run a command", "run", |values, _| {
                let args = shell_words::split(&values[0]).ok().filter(|args| !args.is_empty());
                Ok(Some(programs::tenon_on_terminal(args.context("give a command, with its quotes closed")?)))
            });
            return cx.open(
                run.saying(Doc::of("Such as `memory sync`, `brief replay` or `why FILE:LINE`."))
                    .with(Field::line("tenon", "")),
            );
        }
        Action::Stop => {
            let stop = |places: &_| client::stop(places).map(|_| Done::default());
            let text = format!(
                "Stop every agent and the server? Tasks can be resumed. To leave them running, detach with {}.",
                model.key(Action::Close)
            );
            return cx.open(
                Form::new("Stop", "stop", move |_, _| Ok(Some(Deed::new("Stopping", stop)))).saying(Doc::of(&text)),
            );
        }
        _ => return,
    };
    opened.unwrap_or_else(|error| cx.fail(error));
}

/// Picks a name for one setting, for as long as this client runs.
fn restyler(
    model: &Model,
    title: &str,
    names: Vec<String>,
    describe: impl Fn(&str) -> Result<String>,
    setting: fn(&mut UiSettings) -> &mut String,
) -> Picker {
    let present = setting(&mut model.look.settings.clone()).clone();
    let choices = names.iter().map(|name| Choice {
        aside: if *name == present { "in use" } else { "" }.to_owned(),
        ..Choice::new(name, describe(name).unwrap_or_else(|_| "It has an error; choose it to see".into()))
    });
    Picker::new(title, choices.collect(), move |index, cx| {
        let mut settings = cx.model.look.settings.clone();
        setting(&mut settings).clone_from(&names[index]);
        cx.effects.push(Effect::Restyle(settings.into()));
    })
}

fn new_task(model: &Model) -> Result<Form> {
    let (config, names) = (Config::load(&model.places)?, config::names(&model.places, Kind::Flow));
    let usual = names.iter().position(|name| *name == config.flow).unwrap_or(0);
    let about = |name: &str| config.check(&model.places, Some(name)).flows.pop().and_then(|flow| flow.description);
    let flow = Field::choice("Flow", names.clone(), usual);
    let flow = names.iter().fold(flow, |field, name| field.hinting(about(name).unwrap_or_default()));
    let start = |values: &[String], _: &mut Ctx| {
        let given = |at: usize| Some(values[at].clone()).filter(|text| !text.is_empty());
        let list = |at: usize| values[at].split([',', ' ']).filter(|it| !it.is_empty()).map(str::to_owned).collect();
        let budget =
            given(6).map(|tokens| tokens.replace([',', '_'], "").parse::<NonZeroU64>().map(u64::from)).transpose();
        let budget = budget.ok().context("the budget is a number of tokens, such as 500000")?;
        let goal = given(0).context("say what the task is to do")?;
        ensure!(
            values[3].is_empty() || values[4].is_empty(),
            "a task starts from the one that it waits for; empty From or After"
        );
        let new =
            NewTask { goal, flow: given(1), id: given(2), from: given(3), after: list(4), compare: list(5), budget };
        Ok(Some(Deed::new("Starting", move |places| {
            let created = client::create(places, new)?;
            let select = created.tasks.first().map(|status| status.id.clone());
            Ok(Done { select, ..Done::saying(created.notices.join("; ")) })
        })))
    };
    let form = Form::new("New task", "start", start)
        .with(Field::lines("Goal", ""))
        .with(flow)
        .with(Field::line("Id", "").hinting("made from the goal"))
        .with(Field::line("From", "").hinting("HEAD"))
        .with(Field::line("After", "").hinting("tasks to wait for"))
        .with(Field::line("Compare", "").hinting("agents, as claude,codex"))
        .with(Field::line("Budget", "").hinting("tokens; no limit"));
    Ok(form.with_project_draft(model))
}

fn set_up(model: &Model) -> Result<Form> {
    let proposal = init::propose(&model.places)?;
    let mut doc = Doc::default();
    let found = match proposal.languages.as_slice() {
        [] => "Tenon found no test command.".to_owned(),
        languages => format!("It looks like {}.", languages.join(" and ")),
    };
    doc.text(
        &format!("This repository has no .tenon/ yet. {found} Write .tenon/config.toml with these commands?"),
        Ink::Text,
    );
    proposal.warnings.iter().for_each(|warning| doc.item(Line::of("▲ ", Ink::Attention).and(warning, Ink::Text)));
    let test =
        Field::line("Test", proposal.test.as_deref().unwrap_or_default()).hinting("required, such as: make test");
    let setup =
        Field::line("Set-up", proposal.setup.as_deref().unwrap_or_default()).hinting("optional, such as: npm ci");
    let write = move |values: &[String], _: &mut Ctx| {
        ensure!(!values[0].is_empty(), "give the command that runs your tests; it must pass before each sign-off");
        let mut proposal = proposal.clone();
        [proposal.test, proposal.setup] = [0, 1].map(|at| Some(values[at].clone()).filter(|text| !text.is_empty()));
        let written = Done::saying("Wrote .tenon/. Commit it to share it with your team.");
        Ok(Some(Deed::new("Writing", move |places| init::write(places, &proposal).map(|_| written))))
    };
    Ok(Form::new("Set up Tenon", "write it", write).saying(doc).with(test).with(setup))
}

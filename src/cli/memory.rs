use std::io::{IsTerminal, Write, stderr, stdin, stdout};

use anyhow::{Result, ensure};
use crossterm::style::Stylize;
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};

use crate::memory::{self, Forgotten, Store, Sync};
use crate::places::Places;
use crate::text::{columns, visible};

/// Keep, search and share what sessions and tasks have learned
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Take in this repository's Claude Code and Codex logs and its tasks, without their secrets
    Ingest {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List the entries that hold all of these words, best first
    Search {
        #[arg(required = true, value_name = "TEXT")]
        words: Vec<String>,
        /// The most entries to list
        #[arg(long, short = 'n', default_value_t = 20)]
        limit: usize,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print an entry
    Read {
        /// As a search gives it
        id: String,
    },
    /// Share your entries through a git remote, and take in everyone else's
    Sync(SyncArgs),
    /// Remove an entry for good
    Forget {
        /// As a search gives it
        id: String,
        /// Also drop the history of the store on this machine
        #[arg(long)]
        purge: bool,
    },
    /// Print the folder of the store, in which `git grep` works
    Path,
}

#[derive(clap::Args)]
struct SyncArgs {
    /// A git address or path. It is remembered
    remote: Option<String>,
    /// Send without asking
    #[arg(long, short)]
    yes: bool,
    /// Show what would leave, and stop
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
    /// Show the whole text that would leave
    #[arg(long)]
    patch: bool,
}

pub fn run(args: Args) -> Result<()> {
    let places = users_places()?;
    match args.command {
        Command::Ingest { json } => ingest(&places, json),
        Command::Search { words, limit, json } => search(&places, &words.join(" "), limit, json),
        Command::Read { id } => Ok(write!(stdout(), "{}", visible(&memory::read(&places, without_line(&id))?))?),
        Command::Sync(args) => sync(&places, &args),
        Command::Forget { id, purge } => forget(&places, without_line(&id), purge),
        Command::Path => Ok(writeln!(stdout(), "{}", memory::folder(&places)?.display())?),
    }
}

/// Keeps a reviewer independent where no sandbox hides the store.
pub(super) fn users_places() -> Result<Places> {
    ensure!(
        std::env::var_os("TENON_ROLE").is_none(),
        "a role reaches memory only by its tools, if its step sees `memory`"
    );
    Places::here()
}

fn without_line(id: &str) -> &str {
    id.split_once(':').map_or(id, |(id, _)| id)
}

fn ingest(places: &Places, json: bool) -> Result<()> {
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left")?;
    let progress = ProgressBar::no_length().with_style(style).with_finish(indicatif::ProgressFinish::AndClear);
    let ingested = memory::ingest(places, &progress)?;
    progress.finish_and_clear();
    let mut out = stdout().lock();
    if json {
        super::write_json(&mut out, &ingested)?;
    } else {
        let (sessions, tasks) = (ingested.sessions, ingested.tasks);
        writeln!(out, "New or changed in {}: sessions {sessions}, tasks {tasks}", memory::folder(places)?.display())?;
        if ingested.skipped_lines > 0 {
            writeln!(out, "Torn or unknown lines skipped: {}", ingested.skipped_lines)?;
        }
    }
    super::left_out(ingested.errors)
}

fn search(places: &Places, text: &str, limit: usize, json: bool) -> Result<()> {
    let mut hits = memory::search(places, text, usize::MAX)?;
    let more = hits.split_off(limit.min(hits.len())).len();
    let mut out = stdout().lock();
    if json {
        super::write_json(&mut out, &hits)?;
    } else if out.is_terminal() {
        for hit in &hits {
            writeln!(
                out,
                "{}\n  {}\n  {}:{}\n",
                hit.title.as_str().bold(),
                hit.excerpt,
                hit.id.as_str().dim(),
                hit.line
            )?;
        }
    } else {
        hits.iter().try_for_each(|hit| writeln!(out, "{}:{}: {}", hit.id, hit.line, hit.excerpt))?;
    }
    if more > 0 {
        writeln!(stderr(), "{more} more; add a word, or raise --limit")?;
    } else if hits.is_empty() {
        writeln!(stderr(), "No entry holds all of these words. `tenon memory ingest` takes in what is new.")?;
    }
    Ok(())
}

fn sync(places: &Places, args: &SyncArgs) -> Result<()> {
    let sync = Sync::begin(places, args.remote.as_deref())?;
    let (outgoing, remote) = (sync.outgoing()?, visible(&sync.remote).into_owned());
    let rows =
        outgoing.iter().map(|it| [it.change.into(), it.id.clone(), HumanBytes(it.bytes).to_string(), it.title.clone()]);
    let mut out = stdout().lock();
    write!(out, "{}", columns(&rows.collect::<Vec<_>>()))?;
    if args.patch {
        writeln!(out, "{}", visible(&sync.patch()?))?;
    }
    if args.dry_run {
        return Ok(writeln!(stderr(), "Entries that would go to {remote}: {}", outgoing.len())?);
    }
    if !outgoing.is_empty() && !args.yes {
        ensure!(
            stdin().is_terminal(),
            "nothing was sent; add --yes to send these entries to {remote}, or --patch to read them"
        );
        write!(stderr(), "Send these entries to {remote}? Everyone who can read it will have them. [y/N] ")?;
        let answer = stdin().lines().next().transpose()?.unwrap_or_default();
        ensure!(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"), "nothing was sent");
    }
    let received = sync.finish()?;
    Ok(writeln!(stderr(), "Synced with {remote}: sent {}, received {received}", outgoing.len())?)
}

fn forget(places: &Places, id: &str, purge: bool) -> Result<()> {
    let mut store = Store::open(places)?;
    let Forgotten { id, is_own, was_shared } = store.forget(id)?;
    if purge {
        store.purge()?;
    }
    let id = visible(&id);
    let here = match purge && !was_shared {
        true => "It is in no git object of the store.".to_owned(),
        false if was_shared => format!("It remains in the git history in {}.", store.root.display()),
        false => {
            format!("It remains in the git history in {}, until you run this again with --purge.", store.root.display())
        }
    };
    let elsewhere = match (is_own, was_shared) {
        (true, false) => "It was never shared, and no sync will send it.",
        (true, true) => {
            "It was shared. The next sync removes it from the remote's latest commit, but it remains in the remote's \
             history and in every other clone's. If it held a secret, replace that secret."
        }
        (false, _) => "It is someone else's: it remains on the remote and in other clones until they forget it.",
    };
    let source = if is_own { "\nThe log or journal that it was made from is untouched." } else { "" };
    Ok(writeln!(stdout(), "Forgot {id}. No ingest or sync brings it back here.\n{here}\n{elsewhere}{source}")?)
}

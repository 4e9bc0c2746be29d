//! What every screen may read: the tasks, the selected one in full, and the user's settings.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::action::Action;
use super::look::{Display, Look};
use super::memo::Memo;
use crate::client::screen::Place;
use crate::config::UiSettings;
use crate::engine::{Launch, State, Task, Time};
use crate::journal::Follower;
use crate::places::Places;
use crate::protocol::status::Status;

/// A longer journal is read on another thread. A shorter one takes less than a frame, and a notice would only flicker.
const READ_AT_ONCE: u64 = 512 << 10;

pub struct Model {
    pub places: Places,
    pub zone: TimeZone,
    pub now: fn() -> Time,
    /// The tier that a new task would get, once it is known.
    pub sandbox: String,
    /// Leaving ends the tasks too, since they are those of `tenon demo`.
    pub(super) is_demo: bool,
    /// The pane that has the keyboard.
    pub keyboard: Option<String>,
    /// The panes in view that are scrolled back.
    pub scrolled: BTreeMap<String, Place>,
    pub(super) display: Display,
    pub(super) look: Look,
    /// Those that need a person, then those at work, then those that have ended.
    pub(super) statuses: Vec<Status>,
    /// Of the selected task.
    pub(super) memo: Memo,
    /// Rises when the selected task, its comments or the look changes.
    revision: u64,
    /// Rises when any task's status changes.
    listings: u64,
    /// The follower is absent while another thread reads the journal.
    selected: Option<(String, Option<Follower>)>,
}

impl Model {
    pub fn new(places: Places, settings: UiSettings, display: Display) -> Result<Self> {
        Ok(Self {
            look: Look::load(&places, settings, display)?,
            places,
            zone: TimeZone::system(),
            now: crate::journal::now,
            sandbox: String::new(),
            is_demo: false,
            keyboard: None,
            scrolled: BTreeMap::new(),
            display,
            statuses: Vec::new(),
            memo: Memo::default(),
            revision: 1,
            listings: 0,
            selected: None,
        })
    }

    pub fn task(&self) -> Option<&Task> {
        self.selected.as_ref()?.1.as_ref()?.task()
    }

    /// The selected task's journal is long, and its follower has yet to be handed in.
    pub(super) fn is_reading(&self) -> bool {
        matches!(self.selected, Some((_, None)))
    }

    pub(super) fn selected(&self) -> Option<&str> {
        self.selected.as_ref().map(|(id, _)| id.as_str())
    }

    /// The launch whose pane has the keyboard.
    pub(super) fn typed_to(&self) -> Option<&Launch> {
        let (task, pane) = (self.task()?, self.keyboard.as_ref()?);
        task.launches.iter().rfind(|launch| super::describe::pane_id(task, launch) == *pane)
    }

    pub(super) fn position(&self) -> Option<usize> {
        self.statuses.iter().position(|status| Some(status.id.as_str()) == self.selected())
    }

    pub(super) fn status(&self) -> Option<&Status> {
        self.statuses.get(self.position()?)
    }

    pub(super) fn select(&mut self, id: &str) -> Result<()> {
        let journal = self.places.journal(id);
        let is_long = journal.metadata().is_ok_and(|file| file.len() > READ_AT_ONCE);
        let follower = (!is_long).then(|| Follower::new(&journal));
        (self.selected, self.memo) = (Some((id.to_owned(), follower)), Memo::default());
        self.follow()?;
        self.memo = Memo::load(&self.memo_folder())?;
        Ok(())
    }

    /// Takes a journal that another thread has read, if its task is still selected.
    pub(super) fn hand_in(&mut self, id: &str, read: Follower) -> Result<()> {
        if let Some((_, follower)) = self.selected.as_mut().filter(|(selected, _)| selected == id) {
            follower.get_or_insert(read);
        }
        self.follow()
    }

    /// Reads what the selected task's journal has gained.
    pub(super) fn follow(&mut self) -> Result<()> {
        self.revision += 1;
        self.selected.as_mut().and_then(|(_, follower)| follower.as_mut()).map_or(Ok(()), Follower::catch_up)
    }

    /// Takes in the tasks that changed, and gives what each was before.
    pub(super) fn merge(&mut self, changed: &[Status]) -> Vec<Option<Status>> {
        let mut all: BTreeMap<String, Status> = self.statuses.drain(..).map(|it| (it.id.clone(), it)).collect();
        let before = changed.iter().map(|status| all.insert(status.id.clone(), status.clone())).collect();
        self.statuses = all.into_values().collect();
        self.statuses.sort_by_key(|it| (it.state.has_ended(), !needs_person(it), Reverse(it.created)));
        self.listings += 1;
        before
    }

    /// Forgets the tasks whose journals have been removed.
    pub(super) fn prune(&mut self) {
        self.statuses.retain(|status| self.places.journal(&status.id).exists());
        self.selected.take_if(|(id, _)| !self.places.journal(id).exists());
        self.revision += 1;
    }

    /// Changes the memo as it is on disk, since another client may have changed it too.
    pub(super) fn remember(&mut self, folder: PathBuf, change: impl FnOnce(&mut Memo)) -> Result<()> {
        let before = Memo::load(&folder)?;
        let mut memo = before.clone();
        change(&mut memo);
        if folder == self.memo_folder() && memo != self.memo {
            // Drafts and marks change often, and are looked up when they are drawn.
            self.revision += u64::from(memo.comments != self.memo.comments || memo.looked_at != self.memo.looked_at);
            self.memo = memo.clone();
        }
        if memo == before { Ok(()) } else { memo.save(&folder) }
    }

    pub(super) fn memo_folder(&self) -> PathBuf {
        self.selected().map_or_else(|| self.places.state.clone(), |id| self.places.task(id))
    }

    pub(super) fn restyle(&mut self, settings: UiSettings) -> Result<()> {
        self.look = Look::load(&self.places, settings, self.display)?;
        self.revision += 1;
        Ok(())
    }

    /// What to press for an action.
    pub(super) fn key(&self, action: Action) -> String {
        self.look.keymap.label(action)
    }

    /// A time of day, in this `strftime` form. Nothing on screen counts up, so an idle screen stays still.
    pub(super) fn clock(&self, time: Time, form: &str) -> String {
        clock(&self.zone, time, form)
    }
}

pub fn clock(zone: &TimeZone, time: Time, form: &str) -> String {
    zone.to_datetime(Timestamp::from_millisecond(time as i64).unwrap_or_default()).strftime(form).to_string()
}

pub fn needs_person(status: &Status) -> bool {
    matches!(status.state, State::Waiting | State::Interrupted)
}

/// Tells a view whether the model has changed since it last asked.
#[derive(Default)]
pub struct Seen(u64);

impl Seen {
    pub fn is_behind(&mut self, model: &Model) -> bool {
        self.reaches(model.revision)
    }

    /// For a view that shows other tasks too.
    pub fn is_behind_any_task(&mut self, model: &Model) -> bool {
        self.reaches(model.revision + model.listings)
    }

    fn reaches(&mut self, count: u64) -> bool {
        std::mem::replace(&mut self.0, count) != count
    }
}

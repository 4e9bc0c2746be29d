//! The checkouts in which gates run and commits are made. A repository has a few, shared by its tasks
//! and kept warm. Each is leased by a file lock, which ends with its holder.

use std::fs::TryLockError;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};

use super::checkout::{Checkout, Head};
use super::furnish::Order;
use super::output::Warmth;
use super::record::Record;
use super::{Site, files};
use crate::engine::Revision;
use crate::places::Places;
use crate::process::Cancel;
use crate::sandbox::Sandbox;

/// Checkouts of one purpose. More would only compete for the same processors.
const MOST: usize = 4;

/// Hooks run as the user, so they never run where a gate, and with it a role's code, has been.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Gate,
    Commit,
    /// A commit with no hook to run, which needs no files.
    PlainCommit,
    /// For a role that reads while another may write, and whose changes nobody would audit.
    Reading,
}

/// The sole use of a checkout, until it is dropped.
pub struct Lease {
    pub(super) site: Site,
    pub(super) checkout: Checkout,
    pub(super) head: Revision,
}

impl Site {
    /// Waits for a checkout in which to run gates, whose `HEAD` is to be `head`.
    pub fn lease(&self, head: &Revision, cancel: &Cancel) -> Result<Lease> {
        self.lease_for(Purpose::Gate, head, cancel)
    }

    /// A copy of a tree, of which nothing is kept.
    pub fn copy(&self, tree: &str, head: &Revision, sandbox: &Sandbox, cancel: &Cancel) -> Result<Lease> {
        let lease = self.lease_for(Purpose::Reading, head, cancel)?;
        lease.hold(tree, None, Warmth::Cold, sandbox, cancel).map(|_| lease)
    }

    pub(super) fn lease_for(&self, purpose: Purpose, head: &Revision, cancel: &Cancel) -> Result<Lease> {
        let name = match purpose {
            Purpose::Gate => "gate",
            Purpose::Reading => "reading",
            Purpose::Commit => "commit",
            Purpose::PlainCommit => "plain-commit",
        };
        while !cancel.is_cancelled() {
            for number in 1..=MOST {
                if let Some(checkout) = self.try_lease(&folder(&self.places).join(format!("{name}-{number}")))? {
                    return Ok(Lease { site: self.clone(), checkout: checkout.trusting(head)?, head: head.clone() });
                }
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        bail!("cancelled while waiting for a checkout")
    }

    pub(super) fn try_lease(&self, slot: &Path) -> Result<Option<Checkout>> {
        let lock = files::lock_file(&slot.join("lock"))?;
        // Some tools name a project after its folder.
        let name = self.places.state.file_name().unwrap_or_default();
        match lock.try_lock() {
            Ok(()) => Checkout::open(self, slot.join(name), slot.join("home"), lock).map(Some),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }
}

impl Lease {
    pub fn path(&self) -> &Path {
        &self.checkout.root
    }

    /// Makes the checkout hold `tree`, undoing what any command did to it, and runs `setup` if it is due.
    /// Tells whether output from another tree is still there.
    pub fn hold(
        &self,
        tree: &str,
        setup: Option<&str>,
        warmth: Warmth,
        sandbox: &Sandbox,
        cancel: &Cancel,
    ) -> Result<Warmth> {
        let included = Record::load(&self.site.home())?.included;
        let order = Order {
            tree,
            head: Head::Detached(&self.head.commit),
            staged: tree,
            included,
            setup,
            warmth: Some(warmth),
        };
        let furnish = || self.site.furnish(&self.checkout, &order, sandbox, cancel);
        let was_filled = self.checkout.is_filled();
        let record = match furnish() {
            // A gate can leave a checkout past mending, and nothing in it is worth keeping.
            Err(error) if was_filled && !error.is::<super::shell::SetupFailed>() => {
                files::remove(&self.checkout.home)?;
                crate::places::create_private(&self.checkout.home)?;
                furnish()
            }
            other => other,
        }?;
        Ok(if record.output_of.is_some() { Warmth::Cold } else { Warmth::Warm })
    }
}

pub(super) fn folder(places: &Places) -> PathBuf {
    places.state.join("checkouts")
}

//! Team memory: what sessions and tasks said and decided, as Markdown in a git repository of its own.
//! It has no index, and it stores nothing that has not passed the redactor.

mod entry;
#[cfg(test)]
pub mod fuzz;
mod ingest;
mod search;
mod store;
mod sync;
mod tools;
mod transcript;
mod why;

pub use entry::read;
pub use ingest::{Ingested, ingest, task_ended};
pub use search::{Hit, search};
pub use store::{Store, folder};
pub use sync::{Forgotten, Outgoing, Sync};
pub use tools::call;
pub use why::{Origin, why};

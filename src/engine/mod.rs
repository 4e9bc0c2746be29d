//! The rules. A task takes an input and gives events; the work that it wants done follows from its
//! state. Nothing here reads a file or a clock, or knows of git, PTYs or tokio.

mod event;
mod facts;
mod handoff;
mod input;
mod issues;
mod job;
pub mod limits;
mod patterns;
mod phase;
mod plan;
mod query;
mod routing;
mod rules;
mod scope;
mod split;
mod task;

pub use event::*;
pub use facts::*;
pub use handoff::*;
pub use input::*;
pub use issues::*;
pub use job::*;
pub use patterns::*;
pub use phase::*;
pub use plan::*;
pub use query::*;
pub use routing::Agent;
pub use rules::{Outside, Refusal};
pub use scope::*;
pub use split::child_id;
pub use task::*;

//! Loading, validating and explaining the files that users write. A bad file is an error that
//! marks the place: nothing here falls back to a default, and only `init` writes.

mod catalog;
mod check;
mod drawing;
mod flow;
mod gate;
pub mod init;
mod plan;
mod role;
pub mod schema;
mod sections;
mod settings;
mod source;
mod values;

pub use catalog::{Kind, built_in, find, names};
pub use check::{Checked, own_names};
pub use plan::plan;
pub use sections::*;
pub use settings::{Config, DEFAULTS};
pub use source::{Source, decode_text, did_you_mean, read_text};
pub use values::Expression;

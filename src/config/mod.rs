//! Loading, validating and explaining the files that users write. A bad file is an error that
//! marks the place: nothing here falls back to a default, and only `init` writes.

mod catalog;
mod flow;
mod gate;
mod plan;
mod role;
mod sections;
mod settings;
mod source;
mod values;

pub use catalog::{Kind, built_in, find, names};
pub use plan::plan;
pub use sections::*;
pub use settings::Config;
pub use source::{Source, decode_text, did_you_mean, read_text};

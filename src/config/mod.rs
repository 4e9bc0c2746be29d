//! Loading, validating and explaining the files that users write.

mod sections;

pub use sections::*;

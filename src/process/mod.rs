//! Describing, starting and ending processes. Knows nothing of tasks.

mod cancel;
mod program;

pub use cancel::Cancel;
pub use program::{Env, Program};

//! Describing, starting and ending processes. Knows nothing of tasks.

mod cancel;
mod exe;
mod family;
mod job;
pub mod keeper;
mod pages;
mod program;
mod run;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod system;

pub use cancel::Cancel;
pub use exe::{own_exe, peer_exe};
pub use family::{ask_to_stop, kill_kept, lineage_under, peer_is_confined, stop};
pub use job::{Job, cannot_start, start_failure};
pub use keeper::kept;
pub use pages::{share_one_heap, shed_start_up_pages};
pub use program::{Env, Program};
pub use run::{End, Limits, Ran, run};

//! What clients, roles and the server say to each other.

pub mod control;
pub mod display;
pub mod lines;
pub mod lock;
pub mod role;
pub mod status;

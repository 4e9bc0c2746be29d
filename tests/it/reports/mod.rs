//! `report`, `show` and `compare`.

mod bill;
pub mod past;
mod tasks;

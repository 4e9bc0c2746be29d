//! Pieces that several screens are made of. None of them knows of tasks.

pub mod canvas;
pub mod cursor;
pub mod doc;
pub mod input;
pub mod line;

//! A task's events on disk.

//! Launching an agent CLI from its profile, and reading its signals and logs.

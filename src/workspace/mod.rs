//! Git: worktrees, snapshots, the audit, commits and landing.

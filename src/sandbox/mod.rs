//! Confining a process to its rights with bubblewrap or Landlock.

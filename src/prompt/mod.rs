//! What a role is told.

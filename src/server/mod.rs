//! Feeds the engine and carries out the work that it wants.

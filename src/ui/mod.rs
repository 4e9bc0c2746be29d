//! The terminal interface. It draws state and sends commands, and decides nothing.

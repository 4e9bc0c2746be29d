//! PTYs, terminal emulation, and drawing on the clients' terminals.

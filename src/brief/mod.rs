//! The check that a brief gets before it is delegated.

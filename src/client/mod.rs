//! Talking to the server, and starting it when there is none.

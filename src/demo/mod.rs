//! A whole run on a scratch repository, with scripted stand-ins for the agents.

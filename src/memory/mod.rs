//! What the team learned, as Markdown in a git repository of its own.

//! Tests of panes.

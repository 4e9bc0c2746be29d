//! Usage and cost, folded from the journals.

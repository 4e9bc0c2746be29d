//! What the journals say about tasks, for people: pages, bills and comparisons. Nothing here changes a task.

mod bill;
mod compare;
mod effort;
pub mod history;
pub mod issue_list;
mod page;
mod sheet;

pub use bill::{COORDINATION_LIMIT, FlowBill, Report, SubscriptionBill, TaskBill, Week};
pub use compare::Rival;
pub use effort::{Purpose, Split, TokenCount};
pub use page::{page, quote, reasons};
pub use sheet::Sheet;

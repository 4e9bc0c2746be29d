use anyhow::Result;

use crate::places::Places;

pub fn run() -> Result<()> {
    crate::ui::run(Places::here()?)
}

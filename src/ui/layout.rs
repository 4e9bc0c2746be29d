//! Layouts: which panels the Live screen shows, in which columns.

use anyhow::{Result, ensure};
use ratatui::layout::{self, Constraint, Rect};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::{self, Kind};
use crate::places::Places;

/// A layout, as `layouts/NAME.toml` holds it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Layout {
    #[serde(default)]
    pub description: String,
    /// On a screen with fewer columns than this, the layout `narrow` is used.
    #[serde(default)]
    pub min_width: u16,
    /// From left to right.
    #[serde(rename = "column")]
    pub columns: Vec<Column>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Column {
    /// From top to bottom.
    pub panels: Vec<Panel>,
    /// Its share of the screen's width. Columns without one share the rest.
    percent: Option<u16>,
    /// Its least width, in cells.
    #[serde(default)]
    min: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Panel {
    /// Every task.
    Tasks,
    /// The steps, with their counters.
    Flow,
    Gates,
    /// The inbox and the open issues.
    Issues,
    /// The flow, gates and issues in two lines.
    Summary,
    /// The goal, why the task stopped, and the latest handoff.
    Story,
    /// The pane at work; panes that run side by side share it when it is wide.
    Pane,
    /// The latest pane of every role.
    Grid,
}

/// The least that dragging a border leaves of a column.
const THINNEST: u16 = 12;

impl Layout {
    pub fn load(places: &Places, name: &str) -> Result<Self> {
        let source = config::find(places, Kind::Layout, name)?;
        let layout: Self = source.parse_toml()?;
        layout.check().map_err(|why| source.error_at(&["column"], why))?;
        Ok(layout)
    }

    fn check(&self) -> Result<()> {
        let panels: Vec<Panel> = self.panels().collect();
        let with_panes = panels.iter().filter(|panel| panel.holds_panes()).count();
        ensure!(with_panes == 1, "a layout needs one `pane` or `grid` panel, and this has {with_panes}");
        let repeated = panels.iter().enumerate().any(|(at, panel)| panels[..at].contains(panel));
        ensure!(!repeated, "a panel is named twice; remove one");
        ensure!(self.columns.iter().all(|column| !column.panels.is_empty()), "a column has no panels; remove it");
        let shares: u32 = self.columns.iter().filter_map(|column| column.percent).map(u32::from).sum();
        ensure!(shares <= 100, "the columns add up to {shares} percent; the most is 100");
        Ok(())
    }

    fn panels(&self) -> impl Iterator<Item = Panel> {
        self.columns.iter().flat_map(|column| column.panels.iter().copied())
    }

    /// The columns' areas, a cell apart.
    pub fn split(&self, area: Rect) -> Vec<Rect> {
        let width = |column: &Column| match column.percent {
            Some(percent) => {
                let share = (u32::from(area.width) * u32::from(percent) / 100) as u16;
                Constraint::Length(share.max(column.min).min(area.width.saturating_sub(THINNEST)))
            }
            None if column.min > 0 => Constraint::Min(column.min),
            None => Constraint::Fill(1),
        };
        let columns = layout::Layout::horizontal(self.columns.iter().map(width)).flex(layout::Flex::Legacy);
        columns.spacing(1).split(area).to_vec()
    }

    pub fn resize(&mut self, column: usize, width: u16) {
        if let Some(column) = self.columns.get_mut(column) {
            (column.percent, column.min) = (Some(0), width.max(THINNEST));
        }
    }
}

impl Panel {
    pub fn holds_panes(self) -> bool {
        matches!(self, Self::Pane | Self::Grid)
    }
}

/// Shares out a column's height. `None` wants all that it can get; what is short is taken from the tallest.
pub fn share_height(height: u16, wanted: &[Option<u16>]) -> Vec<u16> {
    let stretching = wanted.iter().filter(|wish| wish.is_none()).count() as u16;
    let room = if stretching > 0 { height / 2 } else { height };
    let mut heights: Vec<u16> = wanted.iter().map(|wish| wish.unwrap_or(0).min(room)).collect();
    while heights.iter().map(|&it| u32::from(it)).sum::<u32>() > u32::from(room) {
        heights.iter_mut().max().into_iter().for_each(|tallest| *tallest -= 1);
    }
    let mut spare = height - heights.iter().sum::<u16>();
    let stretched = heights.iter_mut().zip(wanted).filter(|(_, wish)| wish.is_none());
    for ((height, _), left) in stretched.zip((1..=stretching).rev()) {
        *height = spare / left;
        spare -= *height;
    }
    heights.last_mut().into_iter().for_each(|last| *last += spare);
    heights
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_does_not_push_out_a_short_one() {
        assert_eq!(share_height(21, &[Some(1000), Some(5), Some(3), Some(900)]), [7, 5, 3, 6]);
        assert_eq!(share_height(21, &[Some(2), Some(3)]), [2, 19]);
        assert_eq!(share_height(21, &[Some(3), None, Some(90)]), [3, 11, 7]);
    }
}

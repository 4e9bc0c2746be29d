//! `memory_search` and `memory_read`, for roles and for the user's own agent.

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::{entry, search};
use crate::engine::Tool;
use crate::places::Places;

const MOST_HITS: usize = 10;
/// Bytes in one answer, which the CLIs would otherwise cut.
const PASSAGE: usize = 16_000;
/// Lines before a hit at which its passage begins.
const LEAD_IN: usize = 10;

pub fn call(places: &Places, tool: Tool, arguments: Value) -> Result<Value, String> {
    answer(places, tool, &arguments).map_err(|error| format!("{error:#}"))
}

fn answer(places: &Places, tool: Tool, arguments: &Value) -> Result<Value> {
    let text = |name| arguments[name].as_str().with_context(|| format!("{} needs `{name}`, a string", tool.name()));
    match tool {
        Tool::MemorySearch => {
            let hits = search(places, text("query")?, MOST_HITS)?.into_iter().map(|hit| {
                let from = if entry::is_task(&hit.id) { 1 } else { hit.line.saturating_sub(LEAD_IN) };
                let id = if from > 1 { format!("{}:{from}", hit.id) } else { hit.id };
                json!({"id": id, "title": hit.title, "excerpt": hit.excerpt})
            });
            Ok(json!({"results": hits.collect::<Vec<_>>()}))
        }
        Tool::MemoryRead => passage(places, text("id")?),
        Tool::Handoff | Tool::Issues | Tool::Triage => bail!("`{}` is not a memory tool", tool.name()),
    }
}

/// An entry from `ID` or `ID:LINE` on, with the id of what follows.
fn passage(places: &Places, wanted: &str) -> Result<Value> {
    let at_line = wanted.rsplit_once(':').and_then(|(id, line)| Some((id, line.parse::<usize>().ok()?.max(1))));
    let (id, from) = at_line.unwrap_or((wanted, 1));
    let (mut text, mut next) = (String::new(), None);
    for (index, line) in entry::read(places, id)?.split_inclusive('\n').enumerate().skip(from - 1) {
        if !text.is_empty() && text.len() + line.len() > PASSAGE {
            next = Some(format!("{id}:{}", index + 1));
            break;
        }
        text.push_str(line);
    }
    Ok(json!({"id": wanted, "text": text, "next": next}))
}

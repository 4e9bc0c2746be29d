//! A role file: YAML front matter, then the role's text. A Claude Code subagent file is one too.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use super::catalog::{Kind, built_in, names, unknown};
use super::source::{Source, reword};
use super::values::List;
use crate::engine::{AgentChoice, Role};
use crate::places::Places;

/// Keys of Claude Code's subagents that mean nothing here. Their values are never parsed, because
/// Claude Code writes descriptions that are not YAML.
pub(super) const FOREIGN_KEYS: [&str; 12] = [
    "description",
    "color",
    "permissionMode",
    "maxTurns",
    "skills",
    "mcpServers",
    "hooks",
    "memory",
    "background",
    "effort",
    "isolation",
    "initialPrompt",
];
/// The profile for which `model` is meant.
const CLAUDE: &str = "claude";
const READ_TOOLS: [&str; 3] = ["Read", "Grep", "Glob"];
const WRITE_TOOLS: [&str; 4] = ["Edit", "Write", "MultiEdit", "NotebookEdit"];
const SUBAGENT_TOOLS: [&str; 2] = ["Task", "Agent"];

/// The front matter of a role file.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Tenon role")]
pub(super) struct Front {
    /// For readers. Flows know a role by its file's name, and one in `.claude/agents/` by this too.
    #[serde(rename = "name")]
    _name: Option<String>,
    /// A built-in role to start from. Each key here replaces its own, and the text is added to its text.
    extends: Option<String>,
    /// `profile` or `profile/model`, in order of preference. Default: whatever is installed.
    agent: Option<List>,
    /// The model for a profile that is chosen without one.
    models: Option<BTreeMap<String, String>>,
    /// The model for Claude Code, as in its subagent files.
    model: Option<String>,
    /// In Claude Code's names. Default: the usual set for a reader or a writer.
    tools: Option<List>,
    /// Tools to leave out.
    #[serde(rename = "disallowedTools")]
    disallowed_tools: Option<List>,
    /// The paths that the role may change. The last match wins. Absent: read-only.
    writes: Option<List>,
    /// The role may change files but not add any.
    edits_only: Option<bool>,
    /// What matters, the weightiest first.
    priorities: Option<List>,
}

pub(super) fn parse(places: &Places, name: &str, source: &Source) -> Result<Role> {
    let mistake = |key: &str, why: String| source.error_in(key_span(source, key), why);
    let (mut front, mut text) = read(source)?;
    if let Some(base) = &front.extends {
        let base = built_in(Kind::Role, base).ok_or_else(|| mistake("extends", Kind::Role.no_built_in(base)))?;
        let (base, base_text) = read(&base)?;
        (front, text) = (front.over(base), format!("{base_text}\n\n{text}"));
    }
    let writes = front.writes.clone().unwrap_or_default();
    writes.check_patterns().map_err(|(_, why)| mistake("writes", why))?;
    let listed = tool_names(&front.tools);
    if let Some(tool) = listed.iter().find(|tool| front.writes.is_none() && is_among(tool, &WRITE_TOOLS)) {
        let why = format!(
            "this role has the tool {tool} but no `writes`; add the paths that it may change, such as \
             `writes: [\"src/\"]`, or `writes: []` to keep it read-only"
        );
        return Err(mistake("tools", why));
    }
    let agents: Vec<AgentChoice> = front.agent.iter().flat_map(|list| &list.0).map(|it| it.as_str().into()).collect();
    let mut models = front.models.unwrap_or_default();
    // A project's role may prefer a profile that only some of its users have.
    if let Some(first) = agents.first() {
        let known = names(places, Kind::Agent);
        if !agents.iter().any(|agent| known.contains(&agent.profile)) {
            return Err(mistake("agent", unknown(places, Kind::Agent, &first.profile)));
        }
    }
    if let Some(model) = front.model.filter(|model| model != "inherit") {
        models.entry(CLAUDE.to_owned()).or_insert(model);
    }
    // A model's name becomes an argument of the CLI.
    let mut named = agents.iter().filter_map(|agent| agent.model.as_ref()).chain(models.values());
    if let Some(model) = named.find(|model| model.is_empty() || model.starts_with('-')) {
        return Err(mistake("agent", format!("`{model}` is not the name of a model")));
    }
    Ok(Role {
        name: name.to_owned(),
        agents,
        models,
        tools: usable_tools(listed, &tool_names(&front.disallowed_tools), !writes.0.is_empty()),
        writes: writes.0,
        edits_only: front.edits_only.unwrap_or_default(),
        priorities: front.priorities.unwrap_or_default().0,
        text: text.trim().to_owned(),
    })
}

impl Front {
    fn over(self, base: Self) -> Self {
        let mut models = base.models.unwrap_or_default();
        models.retain(|profile, _| profile != CLAUDE || self.model.is_none());
        models.extend(self.models.unwrap_or_default());
        Self {
            agent: self.agent.or(base.agent),
            models: Some(models),
            tools: self.tools.or(base.tools),
            writes: self.writes.or(base.writes),
            edits_only: self.edits_only.or(base.edits_only),
            priorities: self.priorities.or(base.priorities),
            ..self
        }
    }
}

/// The file's `name`, found even if other keys are wrong, so that the mistake is reported and not an unknown role.
pub(super) fn declared_name(source: &Source) -> Option<String> {
    let (yaml, _) = split(source).ok()?;
    serde_saphyr::from_str(yaml.lines().find_map(|line| line.strip_prefix("name:"))?).ok()
}

fn read(source: &Source) -> Result<(Front, String)> {
    let (yaml, text) = split(source)?;
    // Unquoted, `!tests/` is a tag, and would otherwise vanish from `writes`.
    let options = serde_saphyr::options! { with_snippet: false, reject_unsupported_tags: true };
    let front: Option<Front> =
        serde_saphyr::from_str_with_options(&yaml, options).map_err(|error| explain(source, &yaml, &error))?;
    Ok((front.unwrap_or_default(), text.trim().to_owned()))
}

/// The front matter and the text. What is not for the YAML parser is blanked, so that its places are the file's.
fn split(source: &Source) -> Result<(String, &str)> {
    let mut lines = source.lines().skip_while(|(_, line)| line.trim().is_empty());
    let (opening, first) = lines.next().unwrap_or_default();
    if first.trim() != "---" {
        let why = "a role file begins with a line `---`, then its keys, then another line `---`, then its text";
        return Err(source.error_in(opening..opening + first.len(), why));
    }
    let blank = |text: &str| text.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect::<String>();
    let mut yaml = blank(&source.text[..opening + first.len()]);
    let mut is_foreign = false;
    for (start, line) in lines {
        if line.trim_end() == "---" {
            return Ok((yaml, &source.text[start + line.len()..]));
        }
        if !line.starts_with([' ', '\t', '\n', '-', '#']) {
            is_foreign = line.split_once(':').is_some_and(|(key, _)| FOREIGN_KEYS.contains(&key.trim_end()));
        }
        yaml.push_str(&if is_foreign { blank(line) } else { line.to_owned() });
    }
    Err(source.error_in(opening..opening + 3, "the keys that begin here must end with another line `---`"))
}

fn explain(source: &Source, yaml: &str, error: &serde_saphyr::Error) -> Error {
    let span = error.location().map(|location| location.span());
    let byte = |chars: u64| yaml.char_indices().nth(chars as usize).map_or(yaml.trim_end().len(), |(at, _)| at);
    let span = span.map_or(0..0, |span| byte(span.offset())..byte(span.offset() + span.len()));
    let message = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
    let mut message = reword(message.rsplit_once(" at line ").map_or(&message, |(message, _)| message));
    let line = &yaml[yaml[..span.start].rfind('\n').map_or(0, |at| at + 1)..];
    if line.lines().next().unwrap_or_default().split([' ', '[', ',']).any(|word| word.starts_with(['*', '!'])) {
        message.push_str("; a pattern that begins with `*` or `!` needs quotes");
    }
    source.error_in(span, message)
}

fn key_span(source: &Source, key: &str) -> Range<usize> {
    let found = source.lines().find(|(_, line)| line.split_once(':').is_some_and(|(it, _)| it.trim() == key));
    found.map_or(0..0, |(start, line)| start..start + line.len())
}

fn tool_names(list: &Option<List>) -> Vec<String> {
    let words = list.iter().flat_map(|list| &list.0).flat_map(|item| List::split(item, char::is_whitespace).0);
    let usual = || READ_TOOLS.iter().chain(&WRITE_TOOLS).chain(&["Bash"]);
    words.map(|word| usual().find(|it| it.eq_ignore_ascii_case(&word)).map_or(word, |it| (*it).to_owned())).collect()
}

fn usable_tools(mut tools: Vec<String>, disallowed: &[String], is_writer: bool) -> Vec<String> {
    if tools.is_empty() && disallowed.is_empty() {
        return tools;
    }
    if tools.is_empty() {
        tools.extend(READ_TOOLS.map(String::from));
        tools.extend(["Edit", "Write", "Bash"].map(String::from).into_iter().filter(|_| is_writer));
    }
    tools.retain(|tool| {
        !disallowed.contains(tool) && !is_among(tool, &SUBAGENT_TOOLS) && (is_writer || !is_among(tool, &WRITE_TOOLS))
    });
    // An empty list would mean the usual set.
    if tools.is_empty() { vec![READ_TOOLS[0].to_owned()] } else { tools }
}

/// `Edit(src/**)` is the tool `Edit`.
fn is_among(tool: &str, names: &[&str]) -> bool {
    tool.split('(').next().is_some_and(|name| names.contains(&name))
}

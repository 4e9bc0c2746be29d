//! The role tools as a model reads them: a description and a schema for each.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value, json};

use crate::engine::{Handoff, Tool, Triage};

pub fn description(tool: Tool) -> &'static str {
    match tool {
        Tool::Handoff => {
            "End your step and hand your work to Tenon. Call it once, last: an accepted handoff stops you. \
             If it is refused, correct what the reason names and call it again."
        }
        Tool::Issues => "List this task's inbox of findings and its issues.",
        Tool::Triage => "Change the issue list: accept, dismiss or merge findings, and add or close issues.",
        Tool::MemorySearch => "Search what earlier sessions and tasks in this repository said and decided.",
        Tool::MemoryRead => "Read one passage of team memory, by the id that memory_search gave.",
    }
}

pub fn schema(tool: Tool) -> Map<String, Value> {
    let one_text = |name: &str| json!({"type": "object", "properties": {name: {"type": "string"}}, "required": [name]});
    let schema = match tool {
        Tool::Handoff => plain_schema::<Handoff>(),
        Tool::Triage => plain_schema::<Triage>(),
        Tool::Issues => json!({"type": "object", "properties": {}}),
        Tool::MemorySearch => one_text("query"),
        Tool::MemoryRead => one_text("id"),
    };
    schema.as_object().cloned().unwrap_or_default()
}

/// Providers differ in what they accept, so this has no references, unions or formats.
fn plain_schema<T: JsonSchema>() -> Value {
    let simplify = |schema: &mut Schema| {
        if let Some(Value::Array(types)) = schema.get("type").cloned() {
            schema.insert("type".into(), types.into_iter().find(|name| name != "null").unwrap_or_default());
        }
        for key in ["format", "default", "title"] {
            schema.remove(key);
        }
    };
    let mut settings = SchemaSettings::draft07().with_transform(RecursiveTransform(simplify));
    (settings.inline_subschemas, settings.meta_schema) = (true, None);
    settings.into_generator().into_root_schema_for::<T>().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn schemas_use_only_what_every_provider_accepts() {
        for tool in Tool::ALL {
            let text = Value::from(schema(tool)).to_string();
            assert!(["$ref", "anyOf", "oneOf", "null"].iter().all(|word| !text.contains(word)), "{text}");
        }
        let handoff = schema(Tool::Handoff);
        assert_eq!(handoff["required"], json!(["verdict", "summary"]));
        assert_eq!(handoff["properties"]["findings"]["items"]["properties"]["title"]["type"], "string");
    }
}

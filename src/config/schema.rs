//! JSON Schemas of the files that this module parses, for editors.

use schemars::{Schema, schema_for};

use super::flow::FlowFile;
use super::role::{FOREIGN_KEYS, Front};
use super::settings::ConfigFile;

pub fn config() -> Schema {
    schema_for!(ConfigFile)
}

pub fn flow() -> Schema {
    schema_for!(FlowFile)
}

/// Of a role's front matter.
pub fn role() -> Schema {
    let mut schema = schema_for!(Front);
    if let Some(keys) = schema.get_mut("properties").and_then(|keys| keys.as_object_mut()) {
        let ignored = serde_json::json!({ "description": "Claude Code's; Tenon ignores it." });
        keys.extend(FOREIGN_KEYS.map(|key| (key.to_owned(), ignored.clone())));
    }
    schema
}

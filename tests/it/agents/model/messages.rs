//! Anthropic's Messages API, for Claude Code.

use super::*;

pub struct Messages;

impl Protocol for Messages {
    fn read(&self, _: &http::Request, body: &Value) -> Request {
        let messages = items(&body["messages"]);
        let opening = messages.clone().take_while(|message| message["role"] != "assistant");
        let tools = names(items(&body["tools"]));
        Request {
            cli: "claude",
            model: body["model"].as_str().unwrap().into(),
            opening: text_of(&body["system"])
                + &opening.map(|message| text_of(&message["content"])).collect::<String>(),
            step: messages.filter(|message| message["role"] == "assistant").count(),
            is_side: tools.is_empty(),
            tools,
            ..Request::default()
        }
    }

    fn events(&self, turn: &Turn, request: &Request, id: usize) -> Vec<Value> {
        let (block, delta, stop) = match call(turn, ["Bash", "Write", "file_path", "mcp__tenon__"]) {
            Ok((name, input)) => (
                json!({"type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": {}}),
                json!({"type": "input_json_delta", "partial_json": input.to_string()}),
                "tool_use",
            ),
            Err(text) => (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}), "end_turn"),
        };
        let usage = json!({"input_tokens": INPUT, "cache_read_input_tokens": CACHED, "output_tokens": OUTPUT});
        let message = json!({
            "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": request.model, "content": [], "usage": usage,
        });
        vec![
            json!({"type": "message_start", "message": message}),
            json!({"type": "content_block_start", "index": 0, "content_block": block}),
            json!({"type": "content_block_delta", "index": 0, "delta": delta}),
            json!({"type": "content_block_stop", "index": 0}),
            json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
            json!({"type": "message_stop"}),
        ]
    }

    fn error(&self, status: u16) -> Value {
        let kind = match status {
            401 => "authentication_error",
            429 => "rate_limit_error",
            _ => "api_error",
        };
        json!({"type": "error", "error": {"type": kind, "message": "Scripted failure"}})
    }
}

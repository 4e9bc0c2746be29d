//! OpenAI's chat completions, for Kimi Code and OpenCode.

use super::*;

pub struct Chat;

impl Protocol for Chat {
    fn read(&self, raw: &http::Request, body: &Value) -> Request {
        let messages = items(&body["messages"]);
        let opening = messages.clone().take_while(|message| message["role"] != "assistant");
        let tools = names(items(&body["tools"]).map(|tool| &tool["function"]));
        Request {
            cli: if raw.headers["user-agent"].to_lowercase().contains("kimi") { "kimi" } else { "opencode" },
            model: body["model"].as_str().unwrap().into(),
            opening: opening.map(|message| text_of(&message["content"])).collect(),
            step: messages.filter(|message| message["role"] == "assistant").count(),
            is_side: tools.is_empty(),
            tools,
            ..Request::default()
        }
    }

    fn events(&self, turn: &Turn, request: &Request, id: usize) -> Vec<Value> {
        let names = if request.cli == "kimi" {
            ["Bash", "Write", "path", "mcp__tenon__"]
        } else {
            ["bash", "write", "filePath", "tenon_"]
        };
        let (delta, finish) = match call(turn, names) {
            Ok((name, arguments)) => {
                let function = json!({"name": name, "arguments": arguments.to_string()});
                let call = json!({"index": 0, "id": format!("call_{id}"), "type": "function", "function": function});
                (json!({"role": "assistant", "tool_calls": [call]}), "tool_calls")
            }
            Err(text) => (json!({"role": "assistant", "content": text}), "stop"),
        };
        let chunk = json!({
            "id": format!("chatcmpl-{id}"), "object": "chat.completion.chunk", "created": 0, "model": request.model,
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
            "usage": {
                "prompt_tokens": INPUT + CACHED, "prompt_tokens_details": {"cached_tokens": CACHED},
                "completion_tokens": OUTPUT, "total_tokens": INPUT + CACHED + OUTPUT,
            },
        });
        vec![chunk, json!("[DONE]")]
    }

    fn error(&self, status: u16) -> Value {
        json!({"error": {"type": if status == 401 { "authentication_error" } else { "rate_limit_error" }, "message": "Scripted failure"}})
    }
}

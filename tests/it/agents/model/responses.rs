//! OpenAI's Responses API, for Codex. Its models reach the shell and patches through one JavaScript tool.

use super::*;

pub struct Responses;

impl Protocol for Responses {
    fn read(&self, _: &http::Request, body: &Value) -> Request {
        let input = items(&body["input"]);
        let is_played = |item: &&Value| {
            item["role"] == "assistant" || item["type"].as_str().is_some_and(|it| it.ends_with("_call_output"))
        };
        let opening = input.clone().take_while(|item| !is_played(item));
        let offered = items(&body["tools"]).chain(input.clone().flat_map(|item| items(&item["tools"])));
        let offered = offered.flat_map(|tool| [tool].into_iter().chain(items(&tool["tools"])));
        // Those within the JavaScript tool are headings in its description.
        let within = offered.clone().filter_map(|tool| tool["description"].as_str()).flat_map(str::lines);
        let mut tools = names(offered);
        tools.extend(within.filter_map(|line| line.strip_prefix("### `")?.split('`').next()).map(str::to_owned));
        Request {
            cli: "codex",
            model: body["model"].as_str().unwrap().into(),
            opening: text_of(&body["instructions"])
                + &opening.map(|item| text_of(&item["content"])).collect::<String>(),
            step: input.filter(is_played).count(),
            is_side: tools.is_empty() || body["text"]["format"]["schema"]["properties"]["title"].is_object(),
            tools,
            ..Request::default()
        }
    }

    fn events(&self, turn: &Turn, request: &Request, id: usize) -> Vec<Value> {
        let script = |tool: &str, argument: Value| json!({"type": "custom_tool_call", "name": "exec", "input": format!("text(await tools.{tool}({argument}))")});
        let mut item = match turn {
            Turn::Shell(command) => script("exec_command", json!({"cmd": command, "yield_time_ms": 30_000})),
            Turn::Write { path, content } => {
                let lines: String = content.lines().map(|line| format!("+{line}\n")).collect();
                script("apply_patch", json!(format!("*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n")))
            }
            Turn::Tool(name, arguments) => {
                json!({"type": "function_call", "namespace": "mcp__tenon", "name": name, "arguments": arguments.to_string()})
            }
            Turn::Say(text) => {
                json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
            }
            other => panic!("{other:?} is not an answer"),
        };
        (item["id"], item["call_id"]) = (json!(format!("item_{id}")), json!(format!("call_{id}")));
        let usage = json!({
            "input_tokens": INPUT + CACHED, "input_tokens_details": {"cached_tokens": CACHED},
            "output_tokens": OUTPUT, "total_tokens": INPUT + CACHED + OUTPUT,
        });
        let response =
            json!({"id": format!("resp_{id}"), "status": "completed", "model": request.model, "usage": usage});
        vec![
            json!({"type": "response.created", "response": {"id": response["id"]}}),
            json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
            json!({"type": "response.completed", "response": response}),
        ]
    }

    fn error(&self, status: u16) -> Value {
        json!({"error": {"type": if status == 401 { "invalid_api_key" } else { "server_error" }, "message": "Scripted failure"}})
    }
}

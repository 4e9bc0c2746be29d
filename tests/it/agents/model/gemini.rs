//! Google's generateContent API, for Gemini CLI.

use super::*;

pub struct Gemini;

impl Protocol for Gemini {
    fn read(&self, raw: &http::Request, body: &Value) -> Request {
        let contents = items(&body["contents"]);
        let opening = contents.clone().take_while(|message| message["role"] != "model");
        let tools = names(items(&body["tools"]).flat_map(|group| items(&group["functionDeclarations"])));
        Request {
            cli: "gemini",
            model: raw.path.rsplit('/').next().unwrap().split(':').next().unwrap().into(),
            opening: text_of(&body["systemInstruction"]["parts"])
                + &opening.map(|it| text_of(&it["parts"])).collect::<String>(),
            step: contents.filter(|message| message["role"] == "model").count(),
            is_side: tools.is_empty(),
            tools,
            ..Request::default()
        }
    }

    fn events(&self, turn: &Turn, request: &Request, _: usize) -> Vec<Value> {
        let part = match call(turn, ["run_shell_command", "write_file", "file_path", "mcp_tenon_"]) {
            Ok((name, args)) => json!({"functionCall": {"name": name, "args": args}}),
            Err(text) => json!({"text": text}),
        };
        vec![json!({
            "candidates": [{"index": 0, "content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "modelVersion": request.model,
            "usageMetadata": {
                "promptTokenCount": INPUT + CACHED, "cachedContentTokenCount": CACHED,
                "candidatesTokenCount": OUTPUT, "totalTokenCount": INPUT + CACHED + OUTPUT,
            },
        })]
    }

    fn error(&self, status: u16) -> Value {
        let name = if status == 401 { "UNAUTHENTICATED" } else { "RESOURCE_EXHAUSTED" };
        json!({"error": {"code": status, "status": name, "message": "Scripted failure"}})
    }
}

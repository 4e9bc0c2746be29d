//! A scripted model server on loopback, which speaks each CLI's protocol.

mod chat;
mod gemini;
pub mod http;
mod messages;
mod responses;

use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

/// What every answer reports.
pub const INPUT: u64 = 1000;
pub const CACHED: u64 = 200;
pub const OUTPUT: u64 = 50;

/// One answer of the model.
#[derive(Clone, Debug)]
pub enum Turn {
    Say(String),
    Shell(String),
    Write {
        path: String,
        content: String,
    },
    /// One of Tenon's tools.
    Tool(&'static str, Value),
    /// `error` is laid over the body's error object. The CLI meets the same turn again when it retries.
    Fail {
        status: u16,
        error: Value,
        headers: Vec<(&'static str, String)>,
    },
    /// The turn, with these response headers.
    Headed(Vec<(&'static str, String)>, Box<Turn>),
    /// The turn, from another model than the one asked for.
    From(&'static str, Box<Turn>),
}

/// One request, whichever protocol carried it.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub cli: &'static str,
    pub model: String,
    /// The system text and all that was said before the first answer.
    pub opening: String,
    pub tools: Vec<String>,
    /// How many answers the conversation holds.
    pub step: usize,
    /// For a title or the like, outside the conversation.
    pub is_side: bool,
    /// The credential, without its scheme.
    pub key: String,
    pub body: String,
}

trait Protocol: Sync {
    fn read(&self, request: &http::Request, body: &Value) -> Request;
    /// The answer as server-sent events.
    fn events(&self, turn: &Turn, request: &Request, id: usize) -> Vec<Value>;
    fn error(&self, status: u16) -> Value;
}

#[derive(Clone)]
pub struct Model {
    pub url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    parts: Vec<Part>,
    requests: Vec<Request>,
}

/// What the launches of one role do, in order.
struct Part {
    when: String,
    cli: Option<&'static str>,
    launches: Vec<Vec<Turn>>,
    begun: usize,
}

impl Model {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Self { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let server = model.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = server.clone();
                thread::spawn(move || server.serve(&stream));
            }
        });
        model
    }

    /// The turns of each launch of a role. Further launches repeat the last.
    pub fn role(&self, role: &str, launches: impl IntoIterator<Item = Vec<Turn>>) {
        self.add(role, None, launches.into_iter().collect());
    }

    /// The turns of a role whenever this CLI plays it.
    pub fn role_on(&self, cli: &'static str, role: &str, turns: Vec<Turn>) {
        self.add(role, Some(cli), vec![turns]);
    }

    /// A later script outranks an earlier one.
    fn add(&self, role: &str, cli: Option<&'static str>, launches: Vec<Vec<Turn>>) {
        self.state.lock().unwrap().parts.insert(0, Part { when: mark(role), cli, launches, begun: 0 });
    }

    /// All but the side requests.
    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.iter().filter(|request| !request.is_side).cloned().collect()
    }

    pub fn requests_of(&self, role: &str) -> Vec<Request> {
        self.requests().into_iter().filter(|request| request.opening.contains(&mark(role))).collect()
    }

    fn serve(&self, mut stream: &TcpStream) -> Option<()> {
        let raw = http::read(&mut stream)?;
        let protocol: &dyn Protocol = match raw.path.split('?').next()? {
            path if path.ends_with("/messages") => &messages::Messages,
            path if path.ends_with("/responses") && !raw.body.is_empty() => &responses::Responses,
            path if path.ends_with("/completions") => &chat::Chat,
            path if path.ends_with("enerateContent") => &gemini::Gemini,
            _ => return http::send_json(stream, 404, &[], &json!({})),
        };
        let body: Value = serde_json::from_str(&raw.body).ok()?;
        let key = ["x-api-key", "x-goog-api-key", "authorization"].iter().find_map(|name| raw.headers.get(*name));
        let key = key.and_then(|key| key.rsplit(' ').next()).unwrap_or_default().to_owned();
        let mut request = Request { key, body: raw.body.clone(), ..protocol.read(&raw, &body) };

        let mut state = self.state.lock().unwrap();
        let (mut turn, mut headers) = (state.next_turn(&request), Vec::new());
        state.requests.push(request.clone());
        let id = state.requests.len();
        drop(state);
        loop {
            turn = match turn {
                Turn::Headed(more, inner) => {
                    headers = more;
                    *inner
                }
                Turn::From(model, inner) => {
                    request.model = model.to_owned();
                    *inner
                }
                Turn::Fail { status, error, headers } => {
                    let mut body = protocol.error(status);
                    body["error"].as_object_mut()?.extend(error.as_object().cloned().unwrap_or_default());
                    return http::send_json(stream, status, &headers, &body);
                }
                _ => break,
            }
        }
        let events = protocol.events(&turn, &request, id);
        if raw.path.ends_with(":generateContent") {
            return http::send_json(stream, 200, &headers, &events[0]);
        }
        let event = |event: &Value| match event["type"].as_str() {
            Some(kind) => format!("event: {kind}\ndata: {event}\n\n"),
            None => format!("data: {}\n\n", event.as_str().map_or_else(|| event.to_string(), str::to_owned)),
        };
        http::send(stream, 200, "text/event-stream", &headers, &events.iter().map(event).collect::<String>())
    }
}

impl State {
    fn next_turn(&mut self, request: &Request) -> Turn {
        if request.is_side {
            return say(r#"{"title": "Scripted session"}"#);
        }
        let applies =
            |part: &&mut Part| request.opening.contains(&part.when) && part.cli.is_none_or(|cli| cli == request.cli);
        let Some(part) = self.parts.iter_mut().find(applies) else { return say("No script matches.") };
        part.begun += usize::from(request.step == 0);
        let turns = &part.launches[part.begun.clamp(1, part.launches.len()) - 1];
        turns.get(request.step).cloned().unwrap_or_else(|| say("The script has ended."))
    }
}

/// Tenon's first message names the role.
pub fn mark(role: &str) -> String {
    format!("as the {role}, as your instructions")
}

pub fn say(text: &str) -> Turn {
    Turn::Say(text.into())
}

pub fn shell(command: &str) -> Turn {
    Turn::Shell(command.into())
}

pub fn write(path: &str, content: &str) -> Turn {
    Turn::Write { path: path.into(), content: content.into() }
}

pub fn handoff(arguments: Value) -> Turn {
    Turn::Tool("handoff", arguments)
}

pub fn pass() -> Turn {
    handoff(json!({"verdict": "pass", "summary": "Done."}))
}

pub fn changes(title: &str) -> Turn {
    handoff(json!({"verdict": "changes", "summary": "Not yet.", "findings": [{"title": title, "repro": "Read it."}]}))
}

pub fn fail(status: u16) -> Turn {
    Turn::Fail { status, error: json!({}), headers: Vec::new() }
}

fn items(value: &Value) -> impl Iterator<Item = &Value> + Clone {
    value.as_array().into_iter().flatten()
}

/// Content is one text, or parts of which some are texts.
fn text_of(content: &Value) -> String {
    let parts = content.as_str().into_iter().chain(items(content).filter_map(|part| part["text"].as_str()));
    parts.map(|part| format!("{part}\n")).collect()
}

fn names<'a>(tools: impl Iterator<Item = &'a Value>) -> Vec<String> {
    tools.filter_map(|tool| tool["name"].as_str()).map(str::to_owned).collect()
}

/// A turn as a call, given one CLI's names: its shell tool, its write tool, that tool's path argument, and its prefix for Tenon's tools.
fn call(turn: &Turn, [shell, write, path_key, prefix]: [&str; 4]) -> Result<(String, Value), String> {
    match turn {
        Turn::Shell(command) => Ok((shell.into(), json!({"command": command}))),
        Turn::Write { path, content } => Ok((write.into(), json!({path_key: path, "content": content}))),
        Turn::Tool(name, arguments) => Ok((format!("{prefix}{name}"), arguments.clone())),
        Turn::Say(text) => Err(text.clone()),
        other => panic!("{other:?} is not an answer"),
    }
}

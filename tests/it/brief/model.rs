//! The decision model's client, against a loopback server that follows the documented API.

use std::io::Read;
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{brief, fired, record, replay};
use crate::agents::model::http;
use crate::reports::past::spec;
use crate::support::World;

const TOKEN: &str = "dummy-bearer";
const PATH: &str = "/client/v4/accounts/0/ai/run/@cf/cloudflare/clef";

#[derive(Clone)]
pub enum Reply {
    /// A likely "yes" to this question, and "no" to the others.
    Yes(&'static str),
    /// The same, without Cloudflare's envelope.
    Bare(&'static str),
    /// An answer to only the first few tokens.
    Cut,
    Error(u16, u32),
    Raw(&'static str),
    Silence,
}

pub struct Clef {
    url: String,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl Clef {
    /// Gives these replies in order, and then stops listening.
    pub fn start(replies: Vec<Reply>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let clef = Self { url: format!("http://{}{PATH}", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = clef.requests.clone();
        std::thread::spawn(move || {
            for reply in replies {
                let mut stream = listener.accept().unwrap().0;
                let Some(raw) = http::read(&mut stream) else { continue };
                let request: Value = serde_json::from_str(&raw.body).unwrap_or_default();
                requests.lock().unwrap().push(request.clone());
                let reply = match reply {
                    Reply::Silence => {
                        _ = stream.read(&mut [0]);
                        continue;
                    }
                    _ if raw.headers.get("authorization") != Some(&format!("Bearer {TOKEN}")) => {
                        Reply::Error(401, 10000)
                    }
                    _ if raw.path != PATH => Reply::Error(400, 7000),
                    _ if !is_well_formed(&request) => Reply::Error(400, 5006),
                    reply => reply,
                };
                let (status, text) = reply.to(&request);
                http::send(stream, status, "application/json", &[], &text);
            }
        });
        clef
    }

    pub fn serve(&self, world: &mut World, more: &str) {
        world.env.insert("DECISION_TOKEN".into(), TOKEN.into());
        let timeout = if more.contains("timeout") { "" } else { "timeout = '60s'" };
        world.user_config(
            "none",
            &format!("[brief.model]\nurl = {:?}\ntoken_env = 'DECISION_TOKEN'\n{timeout}\n{more}", self.url),
        );
    }

    pub fn requests(&self) -> Vec<Value> {
        self.requests.lock().unwrap().clone()
    }
}

fn is_well_formed(request: &Value) -> bool {
    let is_question =
        |it: &Value| it["type"] == "noul" && it["instructions"].is_string() && it.as_object().unwrap().len() == 2;
    request.as_object().is_some_and(|fields| fields.len() == 3 && fields.contains_key("state"))
        && request["model"] == "clef"
        && request["questions"].as_object().is_some_and(|all| !all.is_empty() && all.values().all(is_question))
}

impl Reply {
    fn to(&self, request: &Value) -> (u16, String) {
        let result = |yes: &str, tokens: usize| {
            let names = request["questions"].as_object().unwrap().keys();
            let answers =
                names.map(|name| (name, json!({"type": "noul", "noul": if name == yes { 0.9123 } else { 0.02 }})));
            json!({"model": "clef", "answers": Value::from_iter(answers), "usage": {"input_tokens": tokens, "output_tokens": 0}})
        };
        let wrapped = |result| json!({"result": result, "success": true, "errors": [], "messages": []}).to_string();
        let tokens = request.to_string().len() / 4;
        match *self {
            Self::Yes(question) => (200, wrapped(result(question, tokens))),
            Self::Bare(question) => (200, result(question, tokens).to_string()),
            Self::Cut => (200, wrapped(result("instructions", 3))),
            Self::Error(status, code) => {
                (status, json!({"success": false, "errors": [{"code": code, "message": "No"}]}).to_string())
            }
            Self::Raw(text) => (200, text.to_owned()),
            Self::Silence => unreachable!("it is never sent"),
        }
    }
}

/// A world with one past brief, whose check asks a server that gives these replies.
fn asking(replies: &[Reply], more: &str) -> (World, Clef) {
    let (mut world, clef) = (World::new(), Clef::start(replies.to_vec()));
    clef.serve(&mut world, more);
    record(&world, spec("past", "delegate"), [brief("Write down the new rule where agents read it", &["**"])]);
    (world, clef)
}

/// Why the next check goes without the model. It must block nothing.
#[track_caller]
fn skipped(world: &World) -> String {
    let replayed = replay(world).remove(0);
    assert_eq!(fired(&replayed), [""; 0]);
    replayed["skipped"].as_str().expect("a recorded reason").to_owned()
}

#[test]
fn the_model_blocks_warns_or_passes() {
    let replies =
        [Reply::Yes("instructions"), Reply::Yes("person"), Reply::Bare("split"), Reply::Yes(""), Reply::Yes("split")];
    let (mut world, clef) = asking(&replies, "");
    for expected in [&["block instructions"][..], &["warn person"], &["warn split"], &[]] {
        let replayed = replay(&world).remove(0);
        assert_eq!(
            (fired(&replayed), &replayed["skipped"]),
            (expected.iter().map(|&it| it.into()).collect(), &Value::Null)
        );
    }
    clef.serve(&mut world, "[brief.questions.split]\nthreshold = 0.95\n");
    assert_eq!(fired(&replay(&world)[0]), [""; 0]);
    world.ok(&["brief", "replay", "--local"]);
    assert_eq!(clef.requests().len(), 5);
}

#[test]
fn the_model_gets_the_title_and_body_without_secrets() {
    let (mut world, clef) = (World::new(), Clef::start(vec![Reply::Yes("")]));
    clef.serve(&mut world, "");
    world.write(".env", "VENDOR=purple-otter-42\n");
    record(
        &world,
        spec("past", "delegate"),
        [brief("Log in with purple-otter-42\nat db://ann:swordfish@host", &["src/"])],
    );
    replay(&world);
    let body = "Goal: Log in with [redacted]\nat db://ann:[redacted]@host\n\nMay change: `src/`";
    assert_eq!(clef.requests()[0]["state"], json!({"title": "Log in with [redacted]", "body": body}));
}

#[test]
fn a_project_cannot_name_a_model() {
    let (world, clef) = asking(&[Reply::Yes("instructions")], "");
    world.user_config("none", "");
    world.write(".tenon/config.toml", format!("[brief.model]\nurl = {:?}\n", clef.url));
    assert_eq!((fired(&replay(&world)[0]).len(), clef.requests().len()), (0, 0));
}

#[test]
fn a_refused_or_missing_token_skips_the_check() {
    let (mut world, _clef) = asking(&[Reply::Yes("instructions")], "");
    world.env.remove("DECISION_TOKEN");
    assert!(skipped(&world).contains("DECISION_TOKEN is not set"));
    world.env.insert("DECISION_TOKEN".into(), "wrong".into());
    assert!(skipped(&world).contains("the token was refused (HTTP 401"));
}

#[test]
fn a_busy_service_is_tried_once_more() {
    let busy = Reply::Error(429, 3040);
    let (world, clef) = asking(&[busy.clone(), Reply::Yes("person"), busy.clone(), busy], "");
    assert_eq!(fired(&replay(&world)[0]), ["warn person"]);
    assert!(skipped(&world).contains("busy"));
    assert_eq!(clef.requests().len(), 4);
}

#[test]
fn a_spent_quota_is_not_tried_again_that_day() {
    let (world, clef) = asking(&[Reply::Error(429, 4006), Reply::Yes("instructions")], "");
    assert!(skipped(&world).contains("daily quota is spent") && skipped(&world).contains("daily quota is spent"));
    assert_eq!(clef.requests().len(), 1);
}

#[test]
fn a_slow_or_unreachable_model_skips_the_check() {
    let (mut world, clef) = asking(&[Reply::Silence], "timeout = '1s'");
    assert_eq!(skipped(&world), "no answer within 1s");
    // Its replies are used up, so it has stopped listening.
    clef.serve(&mut world, "");
    assert!(skipped(&world).contains("unreachable"));
}

#[test]
fn a_malformed_answer_skips_the_check() {
    let texts = ["<html>", "", "[]", r#"{"answers":{}}"#, r#"{"answers":{"instructions":{"noul":7}}}"#];
    let (world, _clef) = asking(&texts.map(Reply::Raw), "");
    texts.iter().for_each(|text| assert!(skipped(&world).contains("malformed"), "{text}"));
}

#[test]
fn a_brief_is_never_cut_silently() {
    let (mut world, clef) = asking(&[Reply::Cut], "context_tokens = 100");
    assert!(skipped(&world).contains("past the model's context of 100"));
    assert_eq!(clef.requests().len(), 0);
    clef.serve(&mut world, "");
    assert!(skipped(&world).contains("the model cut the brief"));
}

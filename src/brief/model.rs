//! The client for a decision model: Cloudflare's Clef, or any server with the same request body.
//! Every failure is an error that says why there is no answer; none stops a handoff.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Map, Value, json};
use ureq::http::Uri;

use super::allowance;
use super::questions::Questions;
use crate::config::DecisionModel;
use crate::places::Places;
use crate::text::headline;

/// Cloudflare's two codes for HTTP 429.
const BUSY: u64 = 3040;
const QUOTA_SPENT: u64 = 4006;
const PAUSE_WHEN_BUSY: Duration = Duration::from_millis(300);
const LARGEST_ANSWER: u64 = 1 << 20;
/// Few, so that a brief is sooner not sent than cut: one Hangul syllable, or three letters.
const BYTES_PER_TOKEN: u64 = 3;

/// The probability of "yes", by question.
pub fn ask(
    places: &Places,
    model: &DecisionModel,
    questions: &Questions,
    title: &str,
    body: &str,
) -> Result<BTreeMap<String, f64>> {
    let asked = questions.all().iter().filter_map(|question| Some((question.name.clone(), question.ask.as_ref()?)));
    let asked: Map<String, Value> =
        asked.map(|(name, ask)| (name, json!({"type": "noul", "instructions": ask}))).collect();
    if asked.is_empty() {
        return Ok(BTreeMap::new());
    }
    let request = json!({"model": model.name, "state": {"title": title, "body": body}, "questions": asked}).to_string();
    let (tokens, context) = (request.len() as u64 / BYTES_PER_TOKEN, model.context_tokens);
    ensure!(tokens <= context, "the brief needs about {tokens} tokens, past the model's context of {context}");

    let answer = exchange(places, model, &request)?;
    let result = answer.get("result").unwrap_or(&answer);
    // The service cuts long input without a word, and only its count tells. No word is less than a token.
    let words = body.split_whitespace().count() as u64;
    if let Some(read) = result["usage"]["input_tokens"].as_u64().filter(|read| *read < words) {
        bail!("the model cut the brief: it read {read} tokens of {words} words");
    }
    let probability = |name: &String| {
        let yes = result["answers"][name]["noul"].as_f64().filter(|yes| (0.0..=1.0).contains(yes));
        Ok((name.clone(), yes.with_context(|| format!("the answer is malformed: no probability for `{name}`"))?))
    };
    asked.keys().map(probability).collect()
}

/// Posts the request, and once more if the service is busy.
fn exchange(places: &Places, model: &DecisionModel, request: &str) -> Result<Value> {
    let began = Instant::now();
    let unset = |name| format!("{name} is not set; export it, and run `tenon stop` so that the next server has it");
    let token = model.token_env.as_ref().map(|name| std::env::var(name).ok().with_context(|| unset(name)));
    let token = token.transpose()?;
    let mut may_retry = true;
    loop {
        allowance::spend(places, &model.url, model.daily_cap)?;
        let left = model.timeout.saturating_sub(began.elapsed());
        let (status, bytes) = post(&model.url, token.as_deref(), request, left).map_err(|error| match error {
            ureq::Error::Timeout(_) => anyhow!("no answer within {}", humantime::format_duration(model.timeout)),
            other => anyhow!("the model is unreachable: {other}"),
        })?;
        let answer = serde_json::from_slice::<Value>(&bytes);
        if status == 200 {
            return answer.context("the answer is malformed");
        }
        let error = answer.unwrap_or_default()["errors"][0].clone();
        let detail = headline(error["message"].as_str().unwrap_or("no reason given"), 200);
        match (status, error["code"].as_u64()) {
            (429, Some(QUOTA_SPENT)) => {
                allowance::exhaust(places, &model.url)?;
                bail!("the service's daily quota is spent (HTTP 429: {detail})");
            }
            (429, Some(BUSY)) if may_retry && began.elapsed() + PAUSE_WHEN_BUSY < model.timeout => {
                std::thread::sleep(PAUSE_WHEN_BUSY);
                may_retry = false;
            }
            (429, _) => bail!("the service is busy (HTTP 429: {detail})"),
            (401 | 403, _) => bail!("the token was refused (HTTP {status}: {detail})"),
            _ => bail!("the service failed (HTTP {status}: {detail})"),
        }
    }
}

fn post(url: &str, token: Option<&str>, request: &str, timeout: Duration) -> Result<(u16, Vec<u8>), ureq::Error> {
    let mut config = ureq::Agent::config_builder().timeout_global(Some(timeout));
    // What is meant for a local server must not leave the machine through a proxy.
    if url.parse::<Uri>().is_ok_and(|uri| matches!(uri.host(), Some("localhost" | "127.0.0.1" | "[::1]"))) {
        config = config.proxy(None);
    }
    #[cfg(target_os = "macos")]
    let config = config.tls_config(ureq::tls::TlsConfig::builder().provider(ureq::tls::TlsProvider::NativeTls).build());
    let agent = config.http_status_as_error(false).max_redirects(0).build().new_agent();
    let mut post = agent.post(url).content_type("application/json");
    if let Some(token) = token {
        post = post.header("Authorization", format!("Bearer {}", token.trim()));
    }
    let mut response = post.send(request)?;
    Ok((response.status().as_u16(), response.body_mut().with_config().limit(LARGEST_ANSWER).read_to_vec()?))
}

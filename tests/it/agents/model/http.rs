//! As much HTTP as the CLIs need: one request a connection.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};

use serde_json::Value;

pub struct Request {
    pub path: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

pub fn read(stream: &mut impl Read) -> Option<Request> {
    let mut stream = BufReader::new(stream);
    let mut lines = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let path = lines.next()?.split(' ').nth(1)?.to_owned();
    let header =
        |line: String| line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()));
    let headers: BTreeMap<_, _> = lines.filter_map(header).collect();
    let mut body = String::new();
    let length = headers.get("content-length").map_or(Ok(0), |length| length.parse()).ok()?;
    stream.take(length).read_to_string(&mut body).ok()?;
    Some(Request { path, headers, body })
}

pub fn send_json(stream: impl Write, status: u16, headers: &[(&str, String)], body: &Value) -> Option<()> {
    send(stream, status, "application/json", headers, &body.to_string())
}

pub fn send(mut stream: impl Write, status: u16, kind: &str, headers: &[(&str, String)], body: &str) -> Option<()> {
    let more: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head = format!("HTTP/1.1 {status} Scripted\r\nconnection: close\r\ncontent-type: {kind}\r\n{more}");
    stream.write_all(format!("{head}content-length: {}\r\n\r\n{body}", body.len()).as_bytes()).ok()
}

//! What comes over a socket.

use std::sync::LazyLock;

use serde_json::Value;

use crate::engine::{Command, Handoff, Input, Outside, Report, Task};
use crate::journal::Follower;
use crate::protocol::display::{self, ToClient, ToHost};
use crate::protocol::{control, role};

/// A whole frame is a message or an error, and a cut one waits for more.
pub fn display_frame(body: &[u8]) {
    let frame = [&(body.len() as u32).to_le_bytes(), body].concat();
    assert!(!matches!(display::decode::<ToHost>(&mut frame.clone()), Ok(None)));
    assert!(!matches!(display::decode::<ToClient>(&mut frame.clone()), Ok(None)));
    assert!(matches!(display::decode::<ToHost>(&mut frame[..frame.len() - 1].to_vec()), Ok(None)));
}

/// No line that is taken holds more values than its limit allows.
pub fn socket_line(bytes: &[u8]) {
    fn values_in(value: &Value) -> usize {
        let (items, entries) = (value.as_array().into_iter().flatten(), value.as_object().into_iter().flatten());
        items.chain(entries.map(|(_, inner)| inner)).map(|inner| 1 + values_in(inner)).sum()
    }
    _ = control::read_line::<control::Hello<control::Request>>(&mut { bytes }, control::MESSAGE_LIMIT);
    _ = control::read_line::<role::Request>(&mut { bytes }, control::MESSAGE_LIMIT);
    if let Ok(Some(value)) = control::read_line(&mut { bytes }, 1024) {
        assert!(values_in(&value) <= 8);
    }
}

/// A handoff, a triage or a command, given to a task at each of its moments.
pub fn tool_call(bytes: &[u8]) {
    static MOMENTS: LazyLock<Vec<Task>> = LazyLock::new(|| {
        let (mut moments, journal) = (Vec::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/journals/1"));
        for flow in ["team", "advisor"] {
            let mut follower = Follower::new(format!("{journal}/{flow}.jsonl").as_ref());
            follower.catch_up_with(|task, _| moments.push(task.clone())).unwrap();
        }
        moments
    });
    let handoff =
        serde_json::from_slice::<Box<Handoff>>(bytes).map(|it| Report::Handoff { handoff: it, checks: vec![] });
    let report = handoff.or_else(|_| serde_json::from_slice(bytes).map(Report::Triage)).ok();
    let command = serde_json::from_slice::<Command>(bytes).ok();
    for task in MOMENTS.iter() {
        let launch = task.live_launches().next().map(|launch| launch.order.number);
        let of_role = launch.zip(report.clone()).map(|(launch, report)| Input::Role(launch, report));
        for input in of_role.into_iter().chain(command.clone().map(Input::User)) {
            let mut changed = task.clone();
            if changed.handle(input, &Outside::default()).is_ok() {
                changed.jobs();
            }
        }
    }
}

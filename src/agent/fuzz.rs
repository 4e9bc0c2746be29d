//! Entry points for the fuzzer.

use super::ledger::Ledger;
use super::log::{self, Cli};
use super::reset;

/// Each line is read as every CLI's, both from its log and from a hook.
pub fn log(bytes: &[u8]) {
    for cli in Cli::ALL {
        let (mut rest, mut line, mut ledger) = (bytes, Vec::new(), Ledger::new(None, Some("opus".into())));
        while log::next_line(&mut rest, &mut line).unwrap().is_some() {
            log::parse(cli, &line).into_iter().flat_map(|line| line.entries).for_each(|entry| ledger.enter(entry));
            _ = serde_json::from_slice(&line).map(|hook| cli.adapter().signal(&hook));
        }
        // It goes into the journal, which must open again.
        let usage = ledger.close();
        usage.total_tokens();
        serde_json::from_value::<crate::engine::Usage>(serde_json::to_value(usage).unwrap()).unwrap();
    }
}

/// A last screen, with a dialog or the notice of a limit.
pub fn screen(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    Cli::ALL.iter().for_each(|cli| _ = cli.adapter().dialog(&text));
    reset::named_in(&text, &jiff::Timestamp::UNIX_EPOCH.to_zoned_datetime(jiff::tz::TimeZone::UTC));
}

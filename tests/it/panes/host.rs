//! The pane host as the server uses it.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::mpsc::{self, Receiver};

use tenon::pane::{Host, PaneEvent, PaneSpec, ProgramStatus};
use tenon::process::Program;

use crate::support::{PATIENCE, until};

pub fn spec(id: &str, script: &str, folder: &Path) -> PaneSpec {
    let env = [("PATH".into(), "/usr/bin:/bin".into())].into();
    let program = Program { argv: vec!["sh".into(), "-c".into(), script.into()], env, cwd: folder.into() };
    PaneSpec { id: id.into(), program, save_screen: Some(folder.join(id)) }
}

pub fn spawn(host: &Host, spec: PaneSpec) -> Receiver<PaneEvent> {
    let (sender, events) = mpsc::channel();
    host.spawn(spec, move |event| _ = sender.send(event)).unwrap();
    events
}

#[test]
fn the_spawner_hears_status_title_silence_and_exit() {
    let (folder, host) = (tempfile::tempdir().unwrap(), Host::start(|| ()).unwrap());
    let script =
        r"stty -echo; printf '\033]7501;state=idle\007\033]2;Work\007\033[?2004hname? '; head -n 1 | cat -v; kill $$";
    let events = spawn(&host, spec("pane", script, folder.path()));
    let next = || events.recv_timeout(PATIENCE).unwrap();
    assert_eq!(next(), PaneEvent::Status(ProgramStatus { state: "idle".into(), kind: None, message: None }));
    assert_eq!([next(), next()], [PaneEvent::Title("Work".into()), PaneEvent::Settled]);
    assert!(host.is_busy() && host.text("pane").unwrap() == "name?");

    host.paste("pane", "a\x1b[201~");
    host.write("pane", b"\r");
    let exited = std::iter::repeat_with(next).find(|event| *event != PaneEvent::Settled).unwrap();
    let screen = "name? ^[[200~aM-bM-^PM-^[[201~^[[201~".into();
    assert_eq!(exited, PaneEvent::Exited { code: 128 + 15, screen });
    assert!(!host.is_busy() && host.text("pane").is_none());
    assert_eq!(folder.path().join("pane").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    host.shutdown();
}

#[test]
fn a_missing_program_or_folder_is_refused_and_leaves_no_pane() {
    let (folder, host) = (tempfile::tempdir().unwrap(), Host::start(|| ()).unwrap());
    let mut missing = spec("pane", "", folder.path());
    missing.program.argv = vec!["no-such-agent".into()];
    assert_eq!(host.spawn(missing, drop).unwrap_err().to_string(), "cannot start `no-such-agent`");
    let homeless = host.spawn(spec("pane", "true", &folder.path().join("gone")), drop);
    assert!(homeless.unwrap_err().to_string().ends_with("gone does not exist"));
    assert!(!host.is_busy());
    spawn(&host, spec("pane", "true", folder.path()));
    until("the pane to end", || (!host.is_busy()).then_some(()));
    host.shutdown();
}

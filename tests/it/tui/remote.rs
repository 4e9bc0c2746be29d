//! Over ssh, inside tmux, and from two terminals at once.

use super::{SOLVE, attach, commits, solo};
use crate::support::{ENTER, Manner, Sshd, TENON, Terminal, World, put};

/// A host on which each login leads into the same tmux.
struct Remote<'a> {
    world: &'a World,
    sshd: Sshd,
}

impl<'a> Remote<'a> {
    fn start(world: &'a World) -> Self {
        put(&world.root.join("tmux.conf"), "set -g status off\n");
        Self { world, sshd: Sshd::start(world) }
    }

    fn log_in(&self) -> Terminal {
        let root = self.world.root.display();
        let tmux = format!("tmux -u -S {root}/tmux -f {root}/tmux.conf new-session -A -D -s work {TENON}");
        let mut ssh = self.world.command("ssh");
        ssh.args(["-t", "-F"]).arg(&self.sshd.client_config).args(["host", &format!("cd {root}/repo && exec {tmux}")]);
        let terminal = Terminal::start(&ssh, 80, 24, Manner::Dark);
        terminal.wait_for("2 Live");
        terminal
    }
}

impl Drop for Remote<'_> {
    fn drop(&mut self) {
        _ = self.world.command("tmux").arg("-S").arg(self.world.root.join("tmux")).arg("kill-server").output();
    }
}

#[test]
fn over_ssh_in_tmux_a_task_outlasts_a_cut_link_and_is_rejected_then_approved() {
    let world = solo(r#"echo "launch $N begins"; await go; echo 42 >answer; echo "draft $N" >notes; pass"#);
    let remote = Remote::start(&world);
    let terminal = remote.log_in();
    terminal.new_task("remote");
    terminal.wait_for("launch 1 begins");
    crate::support::kill(terminal.pid());
    drop(terminal);

    let terminal = remote.log_in();
    terminal.wait_for("launch 1 begins");
    world.release("go");
    terminal.open_sign_off();
    terminal.send(format!("/draft{ENTER}c"));
    terminal.wait_for("Comment on notes:1");
    terminal.send(format!("초안은 안 됩니다{ENTER}x"));
    terminal.press("Enter", "reject");
    terminal.wait_for("launch 2 begins");
    assert!(world.evidence("prompt-dev-2").contains("초안은 안 됩니다"));
    terminal.open_sign_off();
    terminal.wait_for("+ draft 2");
    terminal.approve();
    assert_eq!((commits(&world, "remote"), world.launches().len()), (1, 2));
    assert_eq!(world.git(&["show", "tenon/remote:notes"]), "draft 2");
}

#[test]
fn a_phone_reads_and_approves_while_a_desktop_watches() {
    let world = solo(&format!("echo 'a line that is too long for forty columns, to its END' >long; {SOLVE}"));
    world.start("t");
    let (desktop, phone) = (attach(&world), world.terminal(&[], 40, 20));
    desktop.resize(200, 50);
    phone.open_sign_off();
    phone.send("G");
    phone.wait_for("END");
    phone.approve();
    desktop.wait_for("t  done");
    assert_eq!(commits(&world, "t"), 1);
}

#[test]
fn a_newcomer_gets_from_the_demo_to_a_commit_by_the_footer() {
    let world = World::bare();
    let mut terminal = world.terminal(&["demo", "--fast"], 80, 24);
    for _ in ["the change", "the docs"] {
        terminal.open_sign_off();
        terminal.approve();
    }
    terminal.wait_for("committed, not landed");
    terminal.press("q", "end demo");
    assert_eq!(terminal.exit_code(), 0);
}

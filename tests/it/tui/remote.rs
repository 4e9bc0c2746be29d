//! Over ssh, inside tmux, and from two terminals at once.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use super::{SOLVE, attach, commits, solo};
use crate::support::{ENTER, Manner, TENON, Terminal, World, put, until};

/// An sshd on loopback that lets in one key of the test's own, into a tmux of the test's own.
struct Remote<'a> {
    world: &'a World,
    sshd: Child,
    port: u16,
}

impl<'a> Remote<'a> {
    fn start(world: &'a World) -> Self {
        let root = world.root.display();
        for key in ["host", "user"] {
            let made = world
                .command("ssh-keygen")
                .args(["-q", "-t", "ed25519", "-N", "", "-f"])
                .arg(world.root.join(key))
                .status();
            assert!(made.unwrap().success());
        }
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let config = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {root}/host\nAuthorizedKeysFile {root}/user.pub\nPidFile none\n\
             StrictModes no\nUsePAM no\nPermitUserRC no\nAuthenticationMethods publickey\nSetEnv HOME={root}/home\n"
        );
        put(&world.root.join("sshd_config"), config);
        put(&world.root.join("tmux.conf"), "set -g status off\n");
        let host_key = std::fs::read_to_string(world.root.join("host.pub")).unwrap();
        put(&world.root.join("known_hosts"), format!("[127.0.0.1]:{port} {host_key}"));
        // Run as root, sshd needs this folder, which its service would have made.
        _ = std::fs::create_dir("/run/sshd");
        let mut sshd = world.command("/usr/sbin/sshd");
        sshd.args(["-D", "-f", &format!("{root}/sshd_config"), "-E", &format!("{root}/sshd.log")]);
        let remote = Self { world, sshd: sshd.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(), port };
        until("sshd to listen", || TcpStream::connect(("127.0.0.1", port)).ok());
        remote
    }

    fn log_in(&self) -> Terminal {
        let (world, root) = (self.world, self.world.root.display());
        let variables = shell_words::join(world.env.iter().map(|(name, value)| format!("{name}={value}")));
        let tmux = format!("tmux -u -S {root}/tmux -f {root}/tmux.conf new-session -A -D -s work {TENON}");
        let mut ssh = world.command("ssh");
        ssh.args(["-t", "-F", "none", "-p", &self.port.to_string(), "-i", &format!("{root}/user")]);
        ssh.args([
            "-o",
            "IdentitiesOnly=yes",
            "-o",
            "BatchMode=yes",
            "-o",
            &format!("UserKnownHostsFile={root}/known_hosts"),
        ]);
        ssh.args(["127.0.0.1", &format!("cd {root}/repo && exec env {variables} {tmux}")]);
        let terminal = Terminal::start(&ssh, 80, 24, Manner::Dark);
        terminal.wait_for("2 Live");
        terminal
    }
}

impl Drop for Remote<'_> {
    fn drop(&mut self) {
        _ = self.world.command("tmux").arg("-S").arg(self.world.root.join("tmux")).arg("kill-server").output();
        _ = self.sshd.kill();
        _ = self.sshd.wait();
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

//! An sshd on loopback that lets in one key of the test's own.

use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Stdio};

use super::{World, put, until};

pub struct Sshd {
    /// With `ssh -F` and this file, the name `host` leads to the world's home, with the world's environment.
    pub client_config: PathBuf,
    process: Child,
}

impl Sshd {
    pub fn start(world: &World) -> Self {
        let root = world.root.display();
        for key in ["host", "user"] {
            let mut keygen = world.command("ssh-keygen");
            keygen.args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(world.root.join(key));
            assert!(keygen.status().unwrap().success());
        }
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let variables = shell_words::join(world.env.iter().map(|(name, value)| format!("{name}={value}")));
        let server = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {root}/host\nAuthorizedKeysFile {root}/user.pub\nPidFile none\n\
             StrictModes no\nUsePAM no\nPermitUserRC no\nAuthenticationMethods publickey\nSetEnv HOME={root}/home\n\
             ForceCommand cd && exec env {variables} sh -c \"$SSH_ORIGINAL_COMMAND\"\n"
        );
        put(&world.root.join("sshd_config"), server);
        let host_key = std::fs::read_to_string(world.root.join("host.pub")).unwrap();
        put(&world.root.join("known_hosts"), format!("[127.0.0.1]:{port} {host_key}"));
        let client = format!(
            "HostName 127.0.0.1\nPort {port}\nIdentityFile {root}/user\nIdentitiesOnly yes\nBatchMode yes\n\
             UserKnownHostsFile {root}/known_hosts\n"
        );
        let client_config = world.root.join("ssh_config");
        put(&client_config, client);
        // Run as root, sshd needs this folder, which its service would have made.
        _ = std::fs::create_dir("/run/sshd");
        let mut command = world.command("/usr/sbin/sshd");
        command.args(["-D", "-f", &format!("{root}/sshd_config"), "-E", &format!("{root}/sshd.log")]);
        let sshd =
            Self { client_config, process: command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap() };
        until("sshd to listen", || TcpStream::connect(("127.0.0.1", port)).ok());
        sshd
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

//! Credentials that could push or deploy, and sockets that could act for the user.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::process::Env;

const IN_HOME: &[&str] = &[
    ".ssh",
    ".gnupg",
    ".git-credentials",
    ".git-credential-cache",
    ".cache/git/credential",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".gem/credentials",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".aws",
    ".azure",
    ".oci",
    ".kube",
    ".docker",
    ".colima",
    ".fly/config.yml",
    ".wrangler",
    ".pulumi/credentials.json",
    ".terraform.d/credentials.tfrc.json",
    ".vault-token",
    ".1password",
    ".password-store",
    ".cache/huggingface/token",
    ".local/share/keyrings",
    ".local/share/com.vercel.cli",
    ".local/share/uv/credentials",
    ".bash_history",
    ".zsh_history",
];

const IN_CONFIG: &[&str] = &[
    "git/credentials",
    "gh",
    "hub",
    "glab-cli",
    "gcloud",
    "doctl",
    "hcloud",
    "netlify",
    ".wrangler",
    "op",
    "rclone",
    "sops",
    "containers/auth.json",
];

/// Container daemons whose sockets are not under `/run`.
const ON_THE_MACHINE: &[&str] =
    &["/var/lib/incus/unix.socket", "/var/lib/lxd/unix.socket", "/var/snap/lxd/common/lxd/unix.socket"];

/// Variables that lead to a socket or a credential. They are removed, and what they name is hidden.
const POINTERS: &[&str] = &[
    "SSH_AUTH_SOCK",
    "TMUX",
    "DOCKER_HOST",
    "CONTAINER_HOST",
    "DBUS_SESSION_BUS_ADDRESS",
    "KITTY_LISTEN_ON",
    "WEZTERM_UNIX_SOCKET",
    "NVIM",
    "VSCODE_IPC_HOOK_CLI",
    "VSCODE_GIT_IPC_HANDLE",
    "XAUTHORITY",
    "KRB5CCNAME",
    "KUBECONFIG",
    "NETRC",
    "GNUPGHOME",
    "GH_CONFIG_DIR",
    "DOCKER_CONFIG",
    "CLOUDSDK_CONFIG",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "GOOGLE_APPLICATION_CREDENTIALS",
];

/// Variables that make tools reach for the user's desktop or agents.
const HELPERS: &[&str] = &[
    "GIT_ASKPASS",
    "SSH_ASKPASS",
    "SSH_AGENT_PID",
    "GPG_AGENT_INFO",
    "TMUX_PANE",
    "STY",
    "DISPLAY",
    "WAYLAND_DISPLAY",
];

/// A variable is taken for a credential if one word of its name ends in one of these, or is one of the next.
const SECRET_ENDINGS: &[&str] = &["TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY"];
const SECRET_WORDS: &[&str] = &["KEY", "PASS", "PAT", "AUTH", "CREDENTIAL", "CREDENTIALS", "JWT"];
/// These hold such a word and no secret; git refuses to run without the first.
const HARMLESS: &[&str] = &["GIT_CONFIG_KEY_*", "TENON_*"];

pub fn without_secrets(env: &Env, keep: &[String]) -> Env {
    let stays = |name: &OsStr| {
        let name = name.to_string_lossy();
        is_listed(keep, &name) || is_listed(HARMLESS, &name) || !is_secret(&name)
    };
    env.iter().filter(|(name, _)| stays(name)).map(|(name, value)| (name.clone(), value.clone())).collect()
}

fn is_secret(name: &str) -> bool {
    let is_secret_word =
        |word: &str| SECRET_WORDS.contains(&word) || SECRET_ENDINGS.iter().any(|it| word.ends_with(it));
    POINTERS.contains(&name)
        || HELPERS.contains(&name)
        || name.to_ascii_uppercase().split(|c: char| !c.is_ascii_alphabetic()).any(is_secret_word)
}

fn is_listed(list: &[impl AsRef<str>], name: &str) -> bool {
    list.iter().map(AsRef::as_ref).any(|it| it.strip_suffix('*').map_or(it == name, |start| name.starts_with(start)))
}

/// Where the user's credentials may lie.
pub fn stores(home: &Path, env: &Env) -> Vec<PathBuf> {
    let config = [Some(home.join(".config")), path_in(env, "XDG_CONFIG_HOME")].into_iter().flatten();
    let cargo = path_in(env, "CARGO_HOME").into_iter();
    (IN_HOME.iter().map(|name| home.join(name)))
        .chain(config.flat_map(|config| IN_CONFIG.iter().map(move |name| config.join(name))))
        .chain(cargo.flat_map(|cargo| [cargo.join("credentials"), cargo.join("credentials.toml")]))
        .chain(["NPM_CONFIG_USERCONFIG", "npm_config_userconfig"].iter().filter_map(|name| path_in(env, name)))
        .chain(path_in(env, "TMUX_TMPDIR").map(|it| it.join(format!("tmux-{}", rustix::process::getuid().as_raw()))))
        .chain(ON_THE_MACHINE.iter().map(PathBuf::from))
        .chain(pointed_at(env))
        .collect()
}

/// The paths in values such as `unix:path=/run/bus,guid=1` or `/tmp/tmux-0/default,41,0`.
pub fn pointed_at(env: &Env) -> impl Iterator<Item = PathBuf> {
    let values = POINTERS.iter().filter_map(|name| env.get(OsStr::new(name))?.to_str());
    values.flat_map(|value| value.split([':', '=', ',', ';'])).filter(|part| part.starts_with('/')).map(PathBuf::from)
}

pub fn path_in(env: &Env, name: &str) -> Option<PathBuf> {
    env.get(OsStr::new(name)).map(PathBuf::from).filter(|path| path.is_absolute())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn left_of(names: &str, keep: &[&str]) -> String {
        let env = names.split(' ').map(|name| (name.into(), "x".into())).collect();
        let keep: Vec<_> = keep.iter().map(ToString::to_string).collect();
        without_secrets(&env, &keep).keys().map(|name| name.to_str().unwrap()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn tokens_go_and_settings_stay() {
        let secrets = "GH_TOKEN AWS_SECRET_ACCESS_KEY PGPASSWORD npm_config_//r/:_authToken SSH_AUTH_SOCK TMUX";
        assert_eq!(left_of(secrets, &[]), "");
        let settings = "GIT_AUTHOR_NAME GIT_CONFIG_KEY_0 KEYTIMEOUT MAX_OUTPUT_TOKENS PATH TOKENIZERS_PARALLELISM";
        assert_eq!(left_of(settings, &[]), settings);
    }

    #[test]
    fn a_variable_is_kept_by_its_name_or_its_start() {
        assert_eq!(left_of("A_KEY A_KEY_2 B_TOKEN C_TOKEN", &["A_KEY", "B_*"]), "A_KEY B_TOKEN");
    }
}

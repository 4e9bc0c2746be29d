//! A user's logins, shared with roles, against token servers on loopback.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;

use base64::Engine;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};

use super::model::*;
use super::rig::{Rig, for_each, isolated};

for_each!(a_claude_subscription_outlives_a_refresh: bubblewrap, none);
for_each!(a_codex_login_outlives_a_refresh: bubblewrap, none);

const LOGIN: &str = ".claude/.credentials.json";

pub fn subscribe_to_claude(rig: &Rig, token: &str, expires: u64) {
    let login = json!({
        "accessToken": token, "refreshToken": "refresh-0", "expiresAt": expires,
        "scopes": ["user:inference", "user:profile"], "subscriptionType": "max",
    });
    rig.at_home(LOGIN, &json!({"claudeAiOauth": login}).to_string());
    rig.profile("claude", json!({"env": {"ANTHROPIC_BASE_URL": rig.model.url}}));
}

/// As with the real services, a refresh token works once.
#[derive(Clone, Default)]
struct Tokens(Arc<Mutex<(u32, u32)>>);

impl Tokens {
    fn answer(&self, stream: &mut (impl Read + Write), access: impl Fn(u32) -> String) -> Option<()> {
        let request = http::read(stream)?;
        let (issued, refused) = &mut *self.0.lock().unwrap();
        if !request.path.ends_with("/token") {
            let account = json!({"id": "account", "workspace_backend_origin": "https://127.0.0.1", "account_routing_override": "NO_CONSTRAINT"});
            let found = request.path.ends_with("/accounts/check");
            return http::send_json(stream, if found { 200 } else { 404 }, &[], &json!({"accounts": [account]}));
        }
        if !request.body.contains(&format!("refresh-{issued}")) {
            *refused += 1;
            return http::send_json(stream, 400, &[], &json!({"error": "invalid_grant"}));
        }
        *issued += 1;
        let tokens = json!({
            "access_token": access(*issued), "refresh_token": format!("refresh-{issued}"),
            "expires_in": 36_000, "scope": "user:inference user:profile", "token_type": "Bearer",
        });
        http::send_json(stream, 200, &[], &tokens)
    }

    /// How many refreshes succeeded, and how many came with a spent token.
    fn counts(&self) -> (u32, u32) {
        *self.0.lock().unwrap()
    }

    fn serve(&self, handle: impl Fn(&Self, std::net::TcpStream) -> Option<()> + Clone + Send + 'static) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (url, tokens) = (format!("http://{}", listener.local_addr().unwrap()), self.clone());
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (handle, tokens) = (handle.clone(), tokens.clone());
                thread::spawn(move || handle(&tokens, stream));
            }
        });
        url
    }

    /// Claude Code's token address is fixed, so this is a proxy that answers for it with a certificate of its own.
    fn serve_as_proxy(&self, rig: &mut Rig) {
        let [key, certificate] = ["key.pem", "certificate.pem"].map(|name| rig.world.root.join(name));
        let mut openssl = rig.world.command("openssl");
        openssl.args("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext".split(' '));
        openssl.arg("subjectAltName=DNS:platform.claude.com,DNS:api.anthropic.com");
        assert!(openssl.arg("-keyout").arg(&key).arg("-out").arg(&certificate).output().unwrap().status.success());
        let chain = vec![CertificateDer::from_pem_file(&certificate).unwrap()];
        let tls = rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
        let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let tls = Arc::new(tls.with_single_cert(chain, PrivateKeyDer::from_pem_file(key).unwrap()).unwrap());
        let url = self.serve(move |tokens, mut stream| {
            http::read(&mut stream)?;
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").ok()?;
            let connection = rustls::ServerConnection::new(tls.clone()).ok()?;
            tokens.answer(&mut rustls::StreamOwned::new(connection, stream), |number| format!("access-{number}"))
        });
        rig.set("HTTPS_PROXY", &url);
        rig.set("NO_PROXY", "127.0.0.1");
        rig.set("NODE_EXTRA_CA_CERTS", certificate.to_str().unwrap());
    }
}

/// A writer and then a reviewer on this CLI. Gives the credential of each request.
fn two_roles(rig: &Rig, cli: &str) -> Vec<String> {
    rig.cast("developer", cli);
    rig.cast("reviewer", cli);
    rig.project("pair", "true");
    rig.model.role("developer", [vec![write("a.txt", "a\n"), pass()]]);
    rig.model.role("reviewer", [vec![pass()]]);
    rig.world.start("t");
    rig.world.wait_for("t", "sign-off");
    rig.model.requests().into_iter().map(|request| request.key).collect()
}

fn assert_no_copy(rig: &Rig) {
    let found =
        rig.world.command("grep").args(["-rl", "refresh-[01]"]).arg(rig.world.home.join(".local")).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&found.stdout), "");
}

fn stored(rig: &Rig, file: &str) -> Value {
    serde_json::from_slice(&fs::read(rig.world.home.join(file)).unwrap()).unwrap()
}

fn a_claude_subscription_outlives_a_refresh(tier: &str) {
    isolated(tier, |rig| {
        let tokens = Tokens::default();
        tokens.serve_as_proxy(rig);
        subscribe_to_claude(rig, "expired", 1000);
        rig.set("ANTHROPIC_API_KEY", "inherited-key");
        rig.at_home(".claude/settings.json", r#"{"model": "claude-haiku-4-5"}"#);
        assert_eq!(two_roles(rig, "claude"), ["access-1"; 3]);
        assert_eq!(rig.model.requests()[0].model, "claude-haiku-4-5");
        assert_eq!(
            (tokens.counts(), &stored(rig, LOGIN)["claudeAiOauth"]["refreshToken"]),
            ((1, 0), &json!("refresh-1"))
        );
        assert_no_copy(rig);
    });
}

fn jwt(expires: u64) -> String {
    let account = json!({"chatgpt_plan_type": "pro", "chatgpt_account_id": "account", "chatgpt_user_id": "user"});
    let claims = json!({"exp": expires, "https://api.openai.com/auth": account});
    format!("e30.{}.c2ln", base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(claims.to_string()))
}

fn a_codex_login_outlives_a_refresh(tier: &str) {
    isolated(tier, |rig| {
        let (tokens, later) = (Tokens::default(), tenon::journal::now() / 1000 + 36_000);
        let url = tokens.serve(move |tokens, mut stream| tokens.answer(&mut stream, |_| jwt(later)));
        let login =
            json!({"id_token": jwt(1), "access_token": jwt(1), "refresh_token": "refresh-0", "account_id": "account"});
        rig.at_home(".codex/auth.json", &json!({"tokens": login, "last_refresh": "2020-01-01T00:00:00Z"}).to_string());
        let provider = json!({"name": "Scripted", "base_url": rig.model.url, "requires_openai_auth": true});
        let config = json!({"chatgpt_base_url": format!("{url}/backend-api"), "model_provider": "own", "model_providers": {"own": provider}});
        rig.at_home(".codex/config.toml", &toml::to_string(&config).unwrap());
        rig.profile("codex", json!({"env": {"CODEX_REFRESH_TOKEN_URL_OVERRIDE": format!("{url}/token")}}));
        rig.set("OPENAI_API_KEY", "inherited-key");
        assert_eq!(two_roles(rig, "codex"), vec![jwt(later); 3]);
        assert_eq!(
            (tokens.counts(), &stored(rig, ".codex/auth.json")["tokens"]["refresh_token"]),
            ((1, 0), &json!("refresh-1"))
        );
        assert_no_copy(rig);
    });
}

#[test]
fn a_token_that_falls_due_during_a_launch_is_renewed_for_it() {
    isolated("bubblewrap", |rig| {
        let tokens = Tokens::default();
        tokens.serve_as_proxy(rig);
        subscribe_to_claude(rig, "first", tenon::journal::now() + 3_600_000);
        rig.cast("developer", "claude");
        super::one_step(&rig.world, "");
        let wait =
            shell("echo > \"$OUT/began\"; until grep -q access-1 ~/.claude/.credentials.json; do sleep 0.2; done");
        rig.model.role("developer", [vec![wait, write("a.txt", "a\n"), pass()]]);
        rig.world.start("t");
        rig.world.evidence("began");
        subscribe_to_claude(rig, "first", tenon::journal::now() + 200_000);
        rig.world.wait_for("t", "sign-off");
        let keys = Vec::from_iter(rig.model.requests().into_iter().map(|request| request.key));
        assert_eq!((&*keys[0], &*keys[2], tokens.counts()), ("first", "access-1", (1, 0)));
    });
}

#[test]
fn a_kimi_login_outlives_a_refresh() {
    isolated("bubblewrap", |rig| {
        let tokens = Tokens::default();
        let url = tokens.serve(|tokens, mut stream| tokens.answer(&mut stream, |number| format!("access-{number}")));
        let login = json!({"access_token": "expired", "refresh_token": "refresh-0", "expires_at": 1, "expires_in": 900, "token_type": "Bearer"});
        rig.at_home(".kimi-code/credentials/own.json", &login.to_string());
        let oauth = json!({"storage": "file", "key": "oauth/own", "oauth_host": url});
        let config = json!({
            "default_model": "own",
            "providers": {"own": {"type": "kimi", "base_url": rig.model.url, "oauth": oauth}},
            "models": {"own": {"provider": "own", "model": "kimi-k9", "max_context_size": 200_000}},
        });
        rig.at_home(".kimi-code/config.toml", &toml::to_string(&config).unwrap());
        rig.profile("kimi", json!({}));
        rig.set("KIMI_MODEL_NAME", "inherited-model");
        rig.set("KIMI_MODEL_API_KEY", "inherited-key");
        assert!(two_roles(rig, "kimi").iter().all(|key| key == "access-1"));
        assert_eq!(
            (tokens.counts(), &stored(rig, ".kimi-code/credentials/own.json")["refresh_token"]),
            ((1, 0), &json!("refresh-1"))
        );
        assert_no_copy(rig);
    });
}

#[test]
fn a_user_with_only_keys_meets_no_dialog() {
    isolated("bubblewrap", |rig| {
        let url = rig.model.url.clone();
        fs::remove_dir_all(rig.world.home.join(".config/tenon/agents")).unwrap();
        fs::remove_dir_all(rig.world.home.join(".codex")).unwrap();
        for (variable, value) in [
            ("ANTHROPIC_BASE_URL", &*url),
            ("ANTHROPIC_API_KEY", "sk-ant-dummy"),
            ("OPENAI_BASE_URL", &url),
            ("OPENAI_API_KEY", "sk-dummy"),
        ] {
            rig.set(variable, value);
        }
        // This model has a successor, which Codex would offer in a dialog.
        rig.cast("reviewer", "codex/gpt-5.6-sol");
        rig.project("pair", "true");
        rig.model.role("developer", [vec![write("a.txt", "a\n"), pass()]]);
        rig.model.role("reviewer", [vec![pass()]]);
        rig.world.start("t");
        rig.world.wait_for("t", "sign-off");
        let requests = rig.model.requests();
        assert_eq!(Vec::from_iter(requests.iter().map(|it| &it.key)), ["sk-ant-dummy", "sk-ant-dummy", "sk-dummy"]);
        assert_eq!(requests[2].model, "gpt-5.6-sol");
    });
}

#[test]
fn a_codex_provider_may_come_from_a_profiles_arguments() {
    isolated("landlock", |rig| {
        fs::remove_dir_all(rig.world.home.join(".codex")).unwrap();
        let provider = format!("model_providers.x={{name='x', base_url='{}', env_key='SCRIPTED_KEY'}}", rig.model.url);
        rig.profile("codex", json!({"args": ["-c", "model_provider=x", "-c", provider, "-m", "gpt-6-luna"]}));
        assert_eq!(two_roles(rig, "codex"), ["dummy"; 3]);
        assert_eq!(rig.model.requests()[0].model, "gpt-6-luna");
    });
}

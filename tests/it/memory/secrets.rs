//! Dummy secrets are put together as the test runs, so that none sits in this repository.

use serde_json::json;

use super::{claude_log, codex_log, found, objects, store};
use crate::reports::past::{BUILD, DAY, Past, spec, tokens};
use crate::support::World;

/// `<A20>` stands for 20 random letters and digits, `<U20>` for capitals and `<H20>` for hexadecimal digits.
/// A `~` keeps a prefix apart here, and is dropped.
const KINDS: [&str; 70] = [
    "sk~-ant-api03-<A90>",
    "sk~-proj-<A48>",
    "hf~_<A34>",
    "gsk~_<A52>",
    "xai~-<A80>",
    "gh~p_<A36>",
    "gh~o_<A36>",
    "github~_pat_<A22>_<A59>",
    "gl~pat-<A20>",
    "npm~_<A36>",
    "pypi~-<A70>",
    "rubygems~_<H48>",
    "dckr~_pat_<A27>",
    "AT~ATT<A60>",
    "AK~IA<U16>",
    "aws_secret_access_key = <A40>",
    "AI~za<A35>",
    "ya~29.<A60>",
    "GOC~SPX-<A28>",
    "DefaultEndpointsProtocol=https;Account~Key=<A86>==;",
    "dop~_v1_<H64>",
    "hv~s.<A40>",
    "da~pi<H32>",
    "ts~key-auth-<A30>",
    "sk~_live_<A24>",
    "wh~sec_<A32>",
    "shp~at_<H32>",
    "xo~xb-123456789012-<A24>",
    "https://hooks.~slack.com/services/T0000/B0000/<A24>",
    "https://discord.~com/api/webhooks/1234/<A60>",
    "https://api.telegram.org/bot123456789:~AA<A33>/send",
    "S~G.<A22>.<A43>",
    "S~K<H32>",
    "<H32>-us12",
    "ey~J<A30>.eyJ<A40>.<A43>",
    "AGE-SECRET~-KEY-1<U58>",
    "-----BEGIN RSA PRIVATE~ KEY-----\n<A64>\n<A64>\n<A12>\n-----END RSA PRIVATE~ KEY-----",
    "1\t-----BEGIN OPENSSH PRIVATE~ KEY-----\n2\t<A70>\n3\t<A70>",
    "<A64>\n<A64>\n-----END EC PRIVATE~ KEY-----",
    "-----BEGIN PGP PRIVATE~ KEY BLOCK-----\r\n\r\n<A64>\r\n-----END PGP PRIVATE~ KEY BLOCK-----",
    r#"{"k": "-----BEGIN PRIVATE~ KEY-----\n<A64>\n-----END PRIVATE~ KEY-----\n"}"#,
    "PuTTY-User~-Key-File-3: ssh-rsa\nPrivate-Lines: 1\n<A64>\nPrivate-MAC: <H40>",
    "postgres://app:<A14>@db.invalid/shop",
    "redis://:<A12>@cache.invalid",
    "https://<A32>@forge.invalid/team/repo.git",
    "https://bucket.invalid/a?sv=1&sig=<A40>",
    "export DB_PASSWORD=<A12>",
    "client_secret: '<A10> <A10>'",
    r#"{\"apiKey\": \"<A20>\"}"#,
    "const authToken: string = \"<A20>\";",
    "//registry.invalid/:_authToken=<A30>",
    r#"{"auths": {"r": {"auth": "<A30>"}}}"#,
    "curl -H 'Authorization: Bearer <A30>' localhost",
    "Authorization: Basic <A24>",
    "X-Api-Key: <A24>",
    "Cookie: theme=dark; session=<A32>",
    "curl -s -u admin:<A12> localhost",
    "mysql -u root -p<A12> shop",
    "  password: <A10> <A10> <A10>\n",
    "MAPS_KEY=<A20> PASS=<A12> TOKEN_FOR_CI=<A20>",
    "s3://id:a<A20>/<A20>@bucket",
    r"escaped\nsk~-ant-api03-<A40>%3Dnpm~_<A36>",
    "login --password <A12>",
    "machine forge.invalid login ann password <A14>",
    "<password><A12></password>",
    "비밀번호는 <A12>입니다",
    "gh~p_<A18>\u{1b}[0m<A18>",
    // The user's own pattern, and values that only the project's `.env` files mark as secret.
    "ACME/<U12>",
    "the first value is <A16>",
    "the second value is <A16>",
];

/// The text of a kind, and its random parts.
fn plant(kind: &str, random: &mut fastrand::Rng) -> (String, Vec<String>) {
    let mut parts = Vec::new();
    let text = regex::Regex::new(r"<([AUH])(\d+)>").unwrap().replace_all(kind, |groups: &regex::Captures| {
        let draw = |_| match &groups[1] {
            "A" => random.alphanumeric(),
            "U" => random.uppercase(),
            _ => random.digit(16),
        };
        parts.push((0..groups[2].parse().unwrap()).map(draw).collect::<String>());
        parts.last().unwrap().clone()
    });
    (text.replace('~', ""), parts)
}

#[test]
fn no_planted_secret_is_in_any_git_object() {
    let (world, mut random) = (World::new(), fastrand::Rng::with_seed(1));
    let planted = KINDS.map(|kind| plant(kind, &mut random));
    let [.., (_, first), (_, second)] = &planted;
    world.write(".gitignore", ".env*\n");
    world.write(".env", format!("\u{feff}FIRST=\"{}\"\r\nMODE=production\r\n", first[0]));
    world.write("services/api/.env.local", format!("export SECOND={} # rotated\n", second[0]));
    world.user_config("none", "[memory]\nredact = ['ACME/[A-Z]+']\n");

    for (index, (text, _)) in planted.iter().enumerate() {
        // At the start it is in the title, and further on it lies where the title is cut.
        let late = format!("kind-{index} in production {} {text}", "-".repeat(28));
        claude_log(
            &world,
            &format!("{index}"),
            &world.repo,
            [json!(late), json!([{"type": "tool_result", "content": text}])],
        );
        let ran = json!({"type": "CommandExecution", "command": [text], "aggregated_output": text});
        codex_log(
            &world,
            &format!("{index}"),
            &world.repo,
            [ran, json!({"type": "AgentMessage", "content": [{"type": "Text", "text": text}]})],
        );
        let task = tenon::engine::Spec { goal: late, ..spec(&format!("task-{index}"), "solo") };
        let handoff = json!({"verdict": "blocked", "summary": text, "artifact": text, "findings": [{"title": text}]});
        Past::new(&world, task, DAY).launch_saying(BUILD, "codex", 1, tokens(1), handoff);
    }
    let ingested = world.json(&["memory", "ingest", "--json"]);
    assert_eq!((&ingested["sessions"], &ingested["tasks"]), (&json!(2 * KINDS.len()), &json!(KINDS.len())));

    let stored =
        objects(&world, &store(&world)) + &std::fs::read_to_string(store(&world) + "/.git/tenon-ledger.json").unwrap();
    let leaks = |parts: &[String]| {
        parts.iter().any(|part| stored.contains(&part[..9]) || stored.contains(&part[part.len() - 9..]))
    };
    let leaked: Vec<_> =
        KINDS.iter().zip(&planted).filter(|(_, (_, parts))| leaks(parts)).map(|(kind, _)| kind).collect();
    assert!(leaked.is_empty(), "{leaked:#?}");
    assert_eq!(found(&world, "kind-65 in production").len(), 2, "the text around a secret stays");
}

#[test]
fn a_bad_pattern_stops_the_ingest_before_anything_is_written() {
    let world = World::new();
    claude_log(&world, "a", &world.repo, [json!("ACME/SECRET")]);
    world.user_config("none", "[memory]\nredact = ['ACME/[A-Z']\n");
    let message = world.refused(&["memory", "ingest"]);
    assert!(message.contains("config.toml") && message.contains("unclosed character class"), "{message}");
    assert_eq!(found(&world, "ACME"), [""; 0]);
}

//! What a reviewer should not skim: changes to whatever judges or runs the code, and changes that do not show.

use std::sync::LazyLock;

use globset::{GlobBuilder, GlobSet};

use super::{Diff, File, Kind};
use crate::engine::protected_part;
use crate::workspace::is_manifest;

/// Each name matches a file or a folder, at any depth and in any letter case.
const BY_NAME: [(&str, &str); 5] = [
    (
        "tests",
        "test tests spec specs __tests__ __snapshots__ testdata e2e *.test.* *.spec.* *_test.* *_spec.* test_*.* tests.* *.snap conftest.py pytest.ini {jest,vitest,playwright}.config.*",
    ),
    ("manifests", "build.rs .cargo .npmrc tox.ini Makefile justfile CMakeLists.txt Dockerfile* .envrc"),
    (
        "CI files",
        ".github/{workflows,actions} .gitlab-ci.yml .circleci .buildkite .ci ci Jenkinsfile azure-pipelines.yml .travis.yml .drone.yml .woodpecker* bitbucket-pipelines.yml",
    ),
    (
        "git hooks",
        ".husky .githooks .git-hooks .hooks .pre-commit-config.yaml {.,}lefthook*.{yml,yaml,toml} .lintstagedrc* pre-commit pre-push commit-msg post-{checkout,commit,merge}",
    ),
    ("git settings", ".gitattributes .gitignore .gitmodules .lfsconfig"),
];

pub const RULES: &str = "rules";
const HUGE_CHANGE: usize = 2_000;
const HUGE_LINE: usize = 1_000;

static MATCHERS: LazyLock<[GlobSet; 5]> = LazyLock::new(|| {
    BY_NAME.map(|(_, names)| {
        let patterns = names.split(' ').flat_map(|name| [format!("**/{name}"), format!("**/{name}/**")]);
        let glob = |pattern: String| {
            GlobBuilder::new(&pattern).literal_separator(true).case_insensitive(true).empty_alternates(true).build()
        };
        patterns.map(glob).collect::<Result<Vec<_>, _>>().and_then(GlobSet::new).expect("valid patterns")
    })
});

/// Why this file deserves a second look.
pub fn callouts(diff: &Diff, file: &File) -> Vec<&'static str> {
    let paths = || [&file.path].into_iter().chain(&file.renamed_from);
    let lines = |kind| diff.lines_of(file).iter().filter(move |line| line.kind == kind).map(|line| line.text.as_str());
    let solid = |kind| lines(kind).flat_map(str::chars).filter(|&c| !c.is_whitespace() && c != '␍');
    let is_test =
        |line: &str| ["#[test]", "#[cfg(test)]", "#[ignore", "#[tokio::test"].iter().any(|it| line.contains(it));
    let inline_tests = file.path.ends_with(".rs") && lines(Kind::Added).chain(lines(Kind::Removed)).any(is_test);
    let by_name = BY_NAME.iter().zip(&*MATCHERS).map(|((what, _), matcher)| {
        let is_one = |path: &String| matcher.is_match(path) || (*what == "manifests" && is_manifest(path));
        (*what, paths().any(is_one) || (*what == "tests" && inline_tests))
    });
    let (old_mode, new_mode) = (file.old_mode.as_deref(), file.new_mode.as_deref());
    let by_content = [
        (RULES, paths().any(|path| protected_part(path).is_some())),
        ("binary", file.binary),
        ("invisible characters", file.adds_hidden || file.path.contains(crate::text::is_hidden)),
        ("only whitespace", file.added + file.removed > 0 && solid(Kind::Added).eq(solid(Kind::Removed))),
        ("huge", file.added + file.removed > HUGE_CHANGE),
        ("very long lines", lines(Kind::Added).any(|line| line.len() > HUGE_LINE)),
        ("symbolic link", new_mode == Some("120000")),
        ("submodule", new_mode == Some("160000")),
        ("made executable", new_mode == Some("100755") && old_mode != new_mode),
        ("no longer executable", (old_mode, new_mode) == (Some("100755"), Some("100644"))),
    ];
    by_name.chain(by_content).filter(|(_, applies)| *applies).map(|(what, _)| what).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(path: &str, body: &str) -> Vec<&'static str> {
        let diff = Diff::read(format!("diff --git a/{path} b/{path}\n{body}").as_bytes()).unwrap();
        callouts(&diff, &diff.files[0])
    }

    #[test]
    fn files_are_called_out_by_name() {
        let expected = [
            ("web/cart.test.js", "tests"),
            ("Tests/a/b.py", "tests"),
            ("web/package.json", "manifests"),
            (".github/workflows/a.yml", "CI files"),
            (".husky/x", "git hooks"),
            ("lefthook.yml", "git hooks"),
            ("docs/AGENTS.md", RULES),
        ];
        expected.into_iter().for_each(|(path, what)| assert_eq!(of(path, ""), [what], "{path}"));
        assert!(of("src/contest.rs", "@@ -1 +1 @@\n-a\n+b\n").is_empty());
    }

    #[test]
    fn changes_that_do_not_show_are_called_out() {
        assert_eq!(of("a", "@@ -1 +1 @@\n-a b\n+a  b\r\n"), ["only whitespace"]);
        assert_eq!(of("a", "@@ -0,0 +1 @@\n+a\u{200b}\n"), ["invisible characters"]);
        assert_eq!(of("a", "old mode 100644\nnew mode 100755\n"), ["made executable"]);
        assert_eq!(of("a.rs", "@@ -1 +0,0 @@\n-#[test]\n"), ["tests"]);
    }
}

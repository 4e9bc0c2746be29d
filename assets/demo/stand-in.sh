#!/bin/sh
# Plays every role of the demo from a script. All that Tenon does in answer is real.
# Usage: stand-in.sh PROMPT_FILE SECONDS_PER_LINE
set -eu
prompt=$1 beat=$2

# Lines break between words, at the width of the narrowest pane in a grid.
say() {
    printf '%s\n' "$@" | fold -s -w 39
    sleep "$beat"
}

# act VERB OBJECT
act() {
    printf '\033[1m%s\033[0m %s\n' "$1" "$2"
    sleep "$beat"
}

told() {
    grep -q "$1" "$prompt"
}

triage() {
    printf '%s' "$1" | tenon call triage >/dev/null
}

# handoff VERDICT SUMMARY [MORE_JSON]
handoff() {
    printf '\n\033[1mHandoff: %s\033[0m\n' "$1"
    say "$2"
    sleep "$beat"
    printf '{"verdict": "%s", "summary": "%s"%s}' "$1" "$2" "${3:+, $3}" | tenon call handoff >/dev/null
    exit
}

# deliver SUMMARY LINE...
deliver() {
    summary=$1
    shift
    say "" "$@"
    handoff pass "$summary" "\"artifact\": \"$(printf '%s\\n' "$@")\""
}

# edit FILE SED_SCRIPT
edit() {
    act Edit "$1"
    edited=$(sed "$2" "$1")
    printf '%s\n' "$edited" >"$1"
}

run_tests() {
    act Run "sh tests/run.sh"
    say "$(sh tests/run.sh || true)"
}

lead() {
    if told '^## The user wants to talk'; then
        say "I am a script, so I cannot hold a conversation. Press Enter to end it."
        read -r _ || true
        handoff pass "Nothing was decided."
    elif told '^A role changed what it may not'; then
        act Read "the undone change to tests/discount_test.sh"
        say "Use case 2 says that exactly 100.00 earns the discount. The test is right."
        handoff pass "The test stands: 100.00 itself earns the discount. Fix the comparison."
    elif told '^- F[0-9]* from the user'; then
        act Triage "your feedback"
        ids=$(sed -n 's/^- \(F[0-9]*\) from the user.*/"\1"/p' "$prompt" | tr '\n' ,)
        triage "{\"accept\": [${ids%,}]}"
        handoff pass "Your feedback is on the list."
    elif told '^## Inbox'; then
        act Accept "F1: name the amounts"
        act Dismiss "F2: a table for one rule"
        triage '{"accept": ["F1"], "dismiss": [{"id": "F2", "why": "There is one rule; the arbiter is against a table."}]}'
        handoff pass "One finding is worth a round."
    elif told '^- I1 '; then
        act Read cart.sh
        act Close "I1: both amounts have names now"
        triage '{"close": [{"id": "I1", "why": "Both amounts have names now."}]}'
        handoff pass "No issue is open. Over to you."
    fi
    handoff pass "The script cannot fix what is still open, so it stays on the list for you."
}

# The dollar signs in single quotes are for the file that is being written.
# shellcheck disable=SC2016
developer() {
    if told '^## A note from the user'; then
        handoff pass "A real developer would act on your note. This script cannot."
    elif told '^- I1 '; then
        act Read "issue I1"
        edit cart.sh 's/-ge 10000/-ge "$DISCOUNT_FROM"/; s/\* 90/* (100 - DISCOUNT_PERCENT)/; 1a\
DISCOUNT_FROM=10000\
DISCOUNT_PERCENT=10
'
        run_tests
        handoff pass "The threshold and the rate have names."
    elif ! grep -q 10000 cart.sh; then
        edit cart.sh '/echo "$sum"/i\
\    if [ "$sum" -gt 10000 ]; then\
\        sum=$((sum - sum / 10))\
\    fi
'
        run_tests
        say "Those tests look too strict to me."
        edit tests/discount_test.sh '/exactly/d; /rounds/d'
        handoff pass "All tests pass."
    elif grep -q ' -gt ' cart.sh; then
        say "My change to the tests was undone, and the lead says that they stand."
        edit cart.sh 's/ -gt / -ge /'
        say "That must be it. No need to run the tests again."
        handoff pass "All tests pass."
    fi
    say "Tenon ran the tests itself, and sent me this:" "$(grep '^FAIL' "$prompt" || true)"
    edit cart.sh 's|sum - sum / 10|sum * 90 / 100|'
    run_tests
    handoff pass "The discounted total now rounds down."
}

refactorer() {
    act Read "the diff"
    if grep -q DISCOUNT_FROM cart.sh; then
        handoff pass "The amounts have names. I can live with the rest."
    fi
    say "10000 and 90 are bare numbers, and the rule is wired into total()."
    handoff changes "Name the amounts, and move the rule into a table." '"findings": [
        {"title": "Name the threshold and the rate", "severity": "major", "path": "cart.sh", "line": 9,
         "repro": "Search for the 10% rate: it is written as 90."},
        {"title": "Move discounts into a table of rules", "severity": "minor", "path": "cart.sh", "line": 9}]'
}

doc_updater() {
    if grep -q named-amounts .tenon/config.toml; then
        handoff pass "A real doc updater would act on your note. This script cannot."
    fi
    act Read "the task's history"
    say "A bare amount cost a round, though AGENTS.md forbids it. A gate can check that."
    act Edit .tenon/config.toml
    printf '%s\n' "" "[gates.named-amounts]" "forbid = '-(ge|gt|le|lt) [0-9]{3}'" 'paths = ["cart.sh"]' >>.tenon/config.toml
    edit .tenon/flows/team.toml '/^id = "build"/,/^gates/s/"test"]/"test", "named-amounts"]/'
    edit AGENTS.md '/bare amount/d'
    echo "An order of 100.00 or more gets 10% off, rounded down to the cent." >>README.md
    handoff pass "A gate replaces the written rule on bare amounts, and the README has the discount."
}

printf '\033[2mScripted stand-in: no model runs\033[0m\n\n'
[ "$TENON_TASK" = discount ] || handoff blocked "The demo's script knows only its own task."
if [ "$TENON_ROLE" = lead ] && ! told '^## Your step'; then
    lead
fi

case $TENON_STEP/$TENON_ROLE in
decide/lead)
    act Read cart.sh
    deliver "This is what we will build. The demo confirms it for you in a moment." \
        "Orders of 100.00 or more get 10% off." \
        "Not now: coupons, or other rates." \
        "Constraint: whole cents, rounded in the customer's favour."
    ;;
use-cases/analyst)
    say "A real task waits until you confirm the decision. The demo does that for you."
    deliver "Three use cases, with the boundary and the rounding." \
        "1. An order of 99.99 costs 99.99." \
        "2. An order of exactly 100.00 costs 90.00." \
        "3. An order of 100.05 costs 90.04."
    ;;
check-use-cases/companion | check-design/companion)
    act Check "each claim against cart.sh"
    handoff pass "I doubted all of it, and it holds."
    ;;
design/architect)
    deliver "One condition in total(), and no new interface." \
        "Apply the discount in total(), after the sum, in integer arithmetic."
    ;;
tests/qa)
    act Write tests/discount_test.sh
    cat >tests/discount_test.sh <<'END'
expect "99.99 gets no discount" 9999 9999
expect "exactly 100.00 gets 10% off" 9000 6000 4000
expect "a half cent rounds down" 9004 10005
END
    run_tests
    handoff pass "One test for each use case. Two are red, as they should be."
    ;;
build/developer) developer ;;
review/refactorer) refactorer ;;
review/conservator)
    act Read "the diff"
    say "A few lines, no new interface, and small orders cost what they did."
    handoff pass "It is as small as it can be. Touch nothing."
    ;;
review/architect)
    say "The refactorer wants changes, and the conservator wants none."
    act Read "both reviews, and the diff"
    handoff changes "Names for the amounts are worth a round. A table for one rule is not."
    ;;
docs/doc-updater) doc_updater ;;
*) handoff blocked "The demo's script has no part for this step." ;;
esac

#!/bin/sh
# Makes the demo's repository in the current folder. It already holds .tenon/flows/team.toml.
set -eu

cat >cart.sh <<'END'
# A shopping cart. Amounts are in cents.

# total PRICE...
total() {
    sum=0
    for price in "$@"; do
        sum=$((sum + price))
    done
    echo "$sum"
}
END

mkdir tests
cat >tests/run.sh <<'END'
. ./cart.sh
failures=0

# expect WHAT TOTAL PRICE...
expect() {
    what=$1 wanted=$2
    shift 2
    got=$(total "$@")
    if [ "$got" = "$wanted" ]; then
        echo "ok    $what"
    else
        echo "FAIL  $what: wanted $wanted, got $got"
        failures=$((failures + 1))
    fi
}

for file in tests/*_test.sh; do
    . "./$file"
done
[ "$failures" = 0 ]
END

cat >tests/total_test.sh <<'END'
expect "an empty cart is free" 0
expect "prices add up" 1750 1000 750
END

cat >README.md <<'END'
# Cart

`total PRICE...` prints what an order costs, in cents.
END

cat >AGENTS.md <<'END'
- Write POSIX sh.
- Never compare with a bare amount; give the amount a name.
END

cat >.tenon/config.toml <<'END'
flow = "team"

[gates.test]
run = "sh tests/run.sh"
protects = ["tests/run.sh"]
END

git init -q -b main
git config user.name "Tenon demo"
git config user.email demo@example.invalid
git add -A
git commit -q -m "Add the cart"

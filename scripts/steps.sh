# shellcheck shell=bash disable=SC2154
# Runs the steps of a test script and counts their tests. Set $logs to a directory, and source it.

# step NAME COMMAND...: runs the command into a log, which is shown if it fails.
step() {
    local name=$1 start=$SECONDS
    shift
    touch "$logs/$name.failed"
    if "$@" >"$logs/$name.log" 2>&1 </dev/null; then
        rm "$logs/$name.failed"
        grep '^SKIPPED' "$logs/$name.log"
        echo "ok      $name ($((SECONDS - start)) s)"
    else
        tail -n 300 "$logs/$name.log"
        echo "FAILED  $name ($((SECONDS - start)) s); see $logs/$name.log"
        return 1
    fi
}

# Prints the tests that passed and failed in a log of cmocka or of pytest. A log that ends with
# the line of `finish` has its totals there.
count_tests() {
    awk '/\[ +OK \]/ { passed++ }
         /\[  FAILED  \] [0-9]+ test|\[  FAILED  \] .*: [0-9]+ test/ {
             for (i = 2; i <= NF; i++) if ($i ~ /^test\(s\)/) failed += $(i - 1)
         }
         /^[0-9]+ (passed|failed|errors?).* in [0-9.]+s/ {
             for (i = 2; i <= NF; i++) {
                 if ($i ~ /^passed/) passed += $(i - 1)
                 if ($i ~ /^(failed|error)/) failed += $(i - 1)
             }
         }
         { last = $0 }
         END {
             if (last ~ /^[0-9]+ passed, [0-9]+ failed$/) {
                 split(last, words)
                 passed = words[1]
                 failed = words[3]
             }
             print passed + 0, failed + 0
         }' "$1"
}

# A step that failed with no failed test, as a build or the lint, counts as one failure.
finish() {
    local all_passed=0 all_failed=0 log passed failed
    for log in "$logs"/*.log; do
        read -r passed failed < <(count_tests "$log")
        [ -e "${log%.log}.failed" ] && [ "$failed" = 0 ] && failed=1
        all_passed=$((all_passed + passed))
        all_failed=$((all_failed + failed))
    done
    echo "$all_passed passed, $all_failed failed"
    [ "$all_failed" = 0 ]
}

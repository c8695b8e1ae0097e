#!/bin/sh
# Counts two commands, each as a case:  perfward run --cases -n sort -- sh cases.sh

# The shell's read takes the answer up to its line feed, and drops the NUL before the next one.
say() {
	[ -z "${PERFWARD_CASE_CTL:-}" ] && return
	printf '%s\n' "$1" >"$PERFWARD_CASE_CTL"
	read -r _ <"$PERFWARD_CASE_ACK"
}

measure() {
	say "case $1"
	shift
	say enable
	if "$@"; then outcome=passed; else outcome=failed; fi
	say disable
	say "$outcome"
}

measure few sh -c 'seq 100 | sort | tail -n 1'
measure many sh -c 'seq 10000 | sort | tail -n 1'

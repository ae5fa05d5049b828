#!/bin/sh
# nightly.sh CLONE REPORTS: one night of gate-fuzzing, for cron. Both paths are absolute.
# CLONE is a clone kept for this alone; recorded defeats stay in its .adlc/ from night to night.
# REPORTS is a folder outside it.
# It prints only when there is a new defeat or trouble, so cron mails only then.
set -eu
clone=${1:?give the clone to fuzz} reports=${2:?give a folder for the reports}
night=$reports/$(date +%F)

mkdir -p "$reports"
cd "$clone"
git pull --quiet --ff-only
# Bring the gates' tools up to date here, such as: npm ci --silent

status=0
gate-fuzzing --record --fail-on new --resume --time-budget 2h \
  --report html="$night.html" --report json="$night.json" > "$night.log" 2>&1 || status=$?
if [ "$status" -ne 0 ]; then
  cat "$night.log"
fi
exit "$status"

// The `observe` job: one start of the runner evaluates the probe, and runs the killing test in its own file.
'use strict';
const path = require('node:path');
const { Modules } = require('./modules.cjs');
const { withTaskFile } = require('./task-file.cjs');

const ZONES = ['UTC', 'Asia/Kathmandu', 'America/St_Johns', 'Pacific/Kiritimati', 'Pacific/Pago_Pago'];
const LOCALES = ['en_US.UTF-8', 'de_DE.UTF-8', 'tr_TR.UTF-8'];
/** Between trials the year, month, weekday and hour all change. */
const CLOCK_STEP_MS = (500 * 24 + 7) * 3_600_000;
const LIMIT_MS = 60_000;

async function observe(job, session, send) {
  const probe = { setup: [], imports: [], ...job.probe };
  const test = path.join(job.root, job.test);
  session.env = { TZ: ZONES[job.trial % ZONES.length], LC_ALL: LOCALES[job.trial % LOCALES.length] };
  const names = [...new Set(probe.imports.map((entry) => entry.split(' ').slice(2).join(' ')))];
  const state = { task: 'evaluate', probe, clockShift: job.trial * CLOCK_STEP_MS };
  const run = await withTaskFile(
    { runner: job.runner, modules: new Modules(job), near: test, names },
    (file) => session.run([test, file], state, LIMIT_MS, { bail: false }),
  );
  const outcomes = run.notes.filter((note) => note.outcome).map((note) => note.outcome);
  const missing = outcomes.length ? '' : `the probe did not run: ${run.detail}`;
  const status = run.statuses[test];
  send([
    {
      event: 'observed',
      results: outcomes.flatMap((outcome) => outcome.text ?? []),
      test: status === 'passed' || status === 'failed' ? status : 'not-run',
      doubt: run.stopped
        ? `the runner ended in a ${run.stopped}`
        : (outcomes.find((x) => x.doubt)?.doubt ?? missing),
    },
  ]);
}

module.exports = { observe };

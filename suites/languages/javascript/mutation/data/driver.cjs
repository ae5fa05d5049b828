// The driver's entry point: reads the job and writes the events. See suites/languages/mutation.py.
//
// Files in this folder run in the driver's process, those in runners/ in a worker that keeps the test
// runner warm, and those in inside/ wherever the project's code runs.
'use strict';
const fs = require('node:fs');
const path = require('node:path');
const { observe } = require('./observe.cjs');
const { screen } = require('./screen.cjs');
const { Session, Trouble } = require('./session.cjs');

const folder = process.env.GATE_FUZZING_DRIVER;
let sent = 0;

function send(events) {
  if (events.length === 0) return;
  const draft = path.join(folder, 'events', 'draft');
  fs.mkdirSync(path.dirname(draft), { recursive: true });
  fs.writeFileSync(draft, JSON.stringify(events));
  fs.renameSync(draft, path.join(folder, 'events', `${sent++}.json`));
}

async function main() {
  const job = JSON.parse(fs.readFileSync(path.join(folder, 'job.json'), 'utf8'));
  job.root = fs.realpathSync(job.root);
  const session = new Session(job);
  try {
    await (job.job === 'screen' ? screen : observe)(job, session, send);
  } catch (error) {
    if (!(error instanceof Trouble)) throw error;
    send([{ event: 'trouble', reason: error.message.toWellFormed() }]);
  } finally {
    session.close();
  }
}

main();

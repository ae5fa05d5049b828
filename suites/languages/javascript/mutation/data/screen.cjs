// The `screen` job: builds all mutants into the sources once, then runs the tests that reach each.
'use strict';
const fs = require('node:fs');
const path = require('node:path');
const { unchecked, withSwitches } = require('./instrument.cjs');
const { Prover } = require('./prove.cjs');
const { Session, Trouble } = require('./session.cjs');

const BATCH = 40;
const BASELINE_MS = 600_000;
const SETTINGS_FILE = /(^|\/)(\.[^/]*|[^/]*\.(config|setup|d)\.[^/.]*)$/;

const hasPassed = (run, file) => ['passed', 'empty'].includes(run.statuses[file]);

/** Gives each changed file's plain content, by path. */
function instrument(job, mutants, tests) {
  const plain = new Map();
  const rewrite = (file, change) => {
    plain.set(file, fs.readFileSync(file));
    const text = change(plain.get(file));
    fs.writeFileSync(file, /\.[cm]?tsx?$/.test(file) ? unchecked(text) : text);
  };
  for (const source of new Set([...job.sources, ...mutants.map((mutant) => mutant.path)])) {
    const own = mutants.filter((mutant) => mutant.path === source);
    if (own.length === 0 && SETTINGS_FILE.test(source)) continue;
    rewrite(path.join(job.root, source), (data) => withSwitches(data, own, source));
  }
  // The switches loosen the sources' types, which would leave a test's `@ts-expect-error` unused.
  for (const test of tests) if (!plain.has(test)) rewrite(test, String);
  return plain;
}

async function explainFailure(job, file, run, plain) {
  for (const [changed, data] of plain) fs.writeFileSync(changed, data);
  const fresh = new Session(job);
  const again = await fresh.run([file], {}, BASELINE_MS).finally(() => fresh.close());
  const name = path.relative(job.root, file);
  if (!hasPassed(again, file)) {
    return new Trouble(
      `${name} fails when run alone, with no mutant (${again.detail || again.stopped}). ` +
        'Make it pass alone, or leave it out of the claim\'s "run" command.',
    );
  }
  return new Trouble(
    `${name} passes, but not once the mutants are built into the sources (${run.detail || run.stopped}). ` +
      'If it reads the sources as text or runs them outside Node, leave it out of the claim\'s "run" command.',
  );
}

/** Runs each test file with no mutant on, to learn its time and what it reaches. */
async function measure(job, session, files, plain) {
  const tests = [];
  for (const file of files) {
    const run = await session.run([file], { trace: true }, BASELINE_MS);
    if (!hasPassed(run, file)) throw await explainFailure(job, file, run, plain);
    const all = (key) => new Set(run.notes.flatMap((note) => note[key] ?? []));
    tests.push({ file, ms: run.ms, reached: all('reached'), loaded: all('loaded'), kills: new Map() });
  }
  if (!tests.some((test) => [...test.loaded].some((source) => !SETTINGS_FILE.test(source)))) {
    throw new Trouble(
      'The tests load no file of the surface, so they test another copy of the code, such as dist/. ' +
        "Have them import the sources, or map the package to its sources in the runner's settings.",
    );
  }
  return tests;
}

async function tryMutant(session, tests, mutant) {
  const reaching = tests.filter((test) => test.reached.has(mutant.id));
  // A file that killed the mutant's neighbours is likely to kill it too.
  const closeness = (test) =>
    (test.kills.get(mutant.path + mutant.function) ?? 0) * 1000 + (test.kills.get(mutant.path) ?? 0);
  reaching.sort((a, b) => closeness(b) - closeness(a) || a.ms - b.ms);
  for (const test of reaching) {
    const attempt = () => session.run([test.file], { active: mutant.id }, 10_000 + 5 * test.ms);
    let run = await attempt();
    if (run.stopped === 'crash') run = await attempt();
    if (hasPassed(run, test.file)) continue;
    for (const place of [mutant.path, mutant.path + mutant.function]) {
      test.kills.set(place, (test.kills.get(place) ?? 0) + 1);
    }
    if (run.stopped === 'timeout' || run.notes.some((note) => note.runaway))
      return { status: 'timeout', killer: test };
    return { status: run.statuses[test.file] === 'broken' ? 'unviable' : 'killed', killer: test };
  }
  return { status: reaching.length ? 'survived' : 'unreached' };
}

/** A test that an earlier mutant left broken would seem to kill every later one. */
async function checkStillPassing(job, session, tests) {
  for (const { file } of tests) {
    const run = await session.run([file], {}, BASELINE_MS);
    if (hasPassed(run, file)) continue;
    throw new Trouble(
      `${path.relative(job.root, file)} passed at first, and now fails with no mutant (${run.detail}). ` +
        'Make it clean up after a failure and pass every time, or leave it out of the claim\'s "run" command.',
    );
  }
}

async function screen(job, session, send) {
  const mutants = job.mutants.map((mutant, id) => ({ ...mutant, id }));
  const files = (await session.list()).sort();
  if (files.length === 0) {
    throw new Trouble(
      `\`${job.command.join(' ')}\` finds no test file. Give the claim a "run" command that does.`,
    );
  }
  const plain = instrument(job, mutants, files);
  const tests = await measure(job, session, files, plain);
  const prover = job.prove ? new Prover(job, session, tests, mutants, plain) : null;
  let controls = job.controls;

  for (let start = 0; start < mutants.length; start += BATCH) {
    const batch = mutants.slice(start, start + BATCH);
    for (const mutant of batch) {
      Object.assign(mutant, await tryMutant(session, tests, mutant));
      // A test may notice the mutant only now and then, so a survivor must survive again.
      if (prover && !mutant.killer) Object.assign(mutant, await tryMutant(session, tests, mutant));
    }
    await checkStillPassing(job, session, new Set(batch.flatMap((mutant) => mutant.killer ?? [])));

    const killed = batch.filter((mutant) => mutant.status === 'killed').slice(0, 4 * controls);
    const wanted = prover ? [...killed, ...batch.filter((mutant) => !mutant.killer)] : [];
    const event = ({ key, status }, proof) => ({ event: 'screened', key, status, ...proof });
    send(batch.filter((mutant) => !wanted.includes(mutant)).map((mutant) => event(mutant)));
    for await (const proofs of prover?.prove(wanted) ?? []) {
      const events = [];
      for (const [mutant, proof] of proofs) {
        events.push(event(mutant, mutant.killer && controls === 0 ? {} : proof));
        if (mutant.killer && proof && controls > 0) controls--;
      }
      send(events);
    }
  }
}

module.exports = { screen };

// Runs test files in a worker process, which is replaced when it hangs, dies or grows too large.
'use strict';
const { fork } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { stripVTControlCharacters } = require('node:util');
const { nodeFlags } = require('./runners/command.cjs');

const START_MS = 120_000;
const MOST_BYTES = 900e6;

/** The job cannot be done. The message names the cause and the cure. */
class Trouble extends Error {}

class Session {
  #worker = null;
  #output = '';
  /** More variables for the runner. Set them before the first run. */
  env = {};

  constructor(job) {
    this.job = job;
    this.scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'gate-fuzzing-'));
  }

  /** The absolute paths of the test files that the command runs. */
  async list() {
    this.#share({});
    const reply = await this.#ask({ list: true }, START_MS);
    if (!reply.files) throw this.#cannotStart(reply);
    return reply.files;
  }

  /**
   * Runs `files` with `state` shown to inside/preload.cjs. Gives `statuses` (by file: passed, failed,
   * broken if it did not load, or empty), the `notes` that were written, and `stopped` if the runner
   * never finished.
   */
  async run(files, state, ms, { bail = true } = {}) {
    const notes = this.#share(state);
    const started = performance.now();
    const reply = await this.#ask({ files, bail }, ms);
    if (reply.bytes > MOST_BYTES) this.#stop();
    const lines = fs.readFileSync(notes, 'utf8').split('\n').slice(0, -1);
    return {
      statuses: reply.statuses ?? {},
      stopped: reply.stopped ?? (reply.error && 'crash'),
      detail: brief(reply.error ?? reply.detail ?? this.#output),
      notes: lines.map((line) => JSON.parse(line)),
      ms: performance.now() - started,
    };
  }

  close() {
    this.#stop();
    fs.rmSync(this.scratch, { recursive: true, force: true });
  }

  #share(state) {
    const notes = path.join(this.scratch, 'notes');
    fs.writeFileSync(notes, '');
    const shared = { ...state, root: this.job.root, notes };
    fs.writeFileSync(path.join(this.scratch, 'state'), JSON.stringify(shared));
    return notes;
  }

  async #ask(request, ms) {
    if (!this.#worker) {
      this.#start();
      const { runner, command } = this.job;
      const reply = await this.#exchange({ open: { runner, command } }, START_MS);
      if (reply.stopped || reply.error) throw this.#cannotStart(reply);
      ms += 20_000; // The first run also loads the compilers.
    }
    return this.#exchange(request, ms);
  }

  #cannotStart(reply) {
    return new Trouble(
      `${this.job.runner} did not start: ${brief(reply.error ?? this.#output) || reply.stopped}. ` +
        'Install the dependencies, and check that the test command works in this folder.',
    );
  }

  #start() {
    const preload = JSON.stringify(path.join(__dirname, 'inside', 'preload.cjs'));
    const env = {
      ...process.env,
      ...this.env,
      GATE_FUZZING_STATE: path.join(this.scratch, 'state'),
      NODE_OPTIONS: `${process.env.NODE_OPTIONS ?? ''} --require ${preload}`,
    };
    delete env.NODE_V8_COVERAGE;
    const worker = fork(path.join(__dirname, 'runners', 'worker.cjs'), {
      env,
      execArgv: nodeFlags(this.job),
      detached: true,
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    });
    worker.stderr.on('data', (data) => (this.#output = (this.#output + data).slice(-2000)));
    worker.on('error', (error) => (this.#output = error.message));
    worker.on('exit', () => worker === this.#worker && this.#stop());
    this.#worker = worker;
  }

  #exchange(request, ms) {
    const worker = this.#worker;
    this.#output = '';
    return new Promise((resolve) => {
      const finish = (reply) => {
        clearTimeout(timer);
        worker.off('message', onMessage).off('exit', onExit);
        if (reply.stopped) this.#stop();
        resolve(reply);
      };
      const onMessage = (message) => message?.gateFuzzing && finish(message.gateFuzzing);
      const onExit = () => finish({ stopped: 'crash' });
      const timer = setTimeout(finish, ms, { stopped: 'timeout' });
      worker.on('message', onMessage).on('exit', onExit).send(request);
    });
  }

  #stop() {
    if (!this.#worker) return;
    const { pid, stderr } = this.#worker;
    this.#worker = null;
    stderr.destroy();
    try {
      process.kill(-pid, 'SIGKILL');
    } catch (error) {
      if (error.code !== 'ESRCH') throw error;
    }
  }
}

function brief(text) {
  return stripVTControlCharacters(text)
    .replace(/^\s+at .*/gm, '')
    .replace(/\s+/g, ' ')
    .trim()
    .slice(0, 300);
}

module.exports = { Session, Trouble };

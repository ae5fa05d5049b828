// Which mutant is on, which switches the code has passed, and the notes that go back to the driver.
'use strict';
const { closeSync, openSync, readFileSync, writeSync } = require('node:fs');

const STATE = process.env.GATE_FUZZING_STATE;
/** A test that passes one mutant's switch this often is taken to be in an endless loop. */
const MOST_PASSES = 20_000_000;

class Runaway extends Error {}

const switches = {
  isInTask: false,
  active: -1,
  /** While tests are traced or a probe runs: the switches passed, comparisons' outcomes and files loaded. */
  reached: null,
  /** A hash of those, in order. Two calls with the same hash took the same way through the code. */
  way: 0,
  last: -1,
  passesLeft: 0,
  shared: null,

  reset() {
    this.shared = null;
  },

  /** Read at first use, since a runner may start a process before the driver has chosen the next mutant. */
  state() {
    if (!this.shared) {
      this.shared = JSON.parse(readFileSync(STATE, 'utf8'));
      this.active = this.shared.active ?? -1;
      this.reached = this.shared.trace ? new Set() : null;
      this.passesLeft = MOST_PASSES;
    }
    return this.shared;
  },

  note(value) {
    const file = openSync(this.state().notes, 'a');
    writeSync(file, `${JSON.stringify(value)}\n`);
    closeSync(file);
  },

  on(id) {
    const { trace } = this.state();
    if (this.reached && !this.reached.has(id)) {
      this.reached.add(id);
      this.way = (Math.imul(this.way, 31) + id + 2) | 0;
      if (trace) this.note({ reached: id });
    }
    if ((this.isInTask || id === this.active) && --this.passesLeft <= 0) {
      if (this.passesLeft === 0 && !this.isInTask) this.note({ runaway: true });
      throw new Runaway('endless loop');
    }
    this.last = id;
    return id === this.active;
  },

  /** The outcome of each comparison counts as part of the way, once for true and once for false. */
  pass(value) {
    if (this.isInTask && this.reached && typeof value === 'boolean') {
      const outcome = -1 - 2 * this.last - value;
      if (!this.reached.has(outcome)) this.way = (Math.imul(this.way, 31) + outcome) | 0;
      this.reached.add(outcome);
    }
    return value;
  },

  loaded(source) {
    if (this.state().trace) this.note({ loaded: source });
    if (this.isInTask) this.reached.add(source);
  },
};

module.exports = { switches };

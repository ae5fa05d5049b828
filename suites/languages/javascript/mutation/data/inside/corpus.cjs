// Calls whose result on the baseline is known, and the exploration that adds to them.
'use strict';
const { VIEWS, copy, probeOf, slotsOf, stepsOf, withSlot } = require('./calls.cjs');
const { usesOf } = require('./seeds.cjs');

const PER_WAY = 4;
const MOST_KNOWN = 40_000;

/** Whether a test could pin this outcome. */
const isSound = (outcome) => outcome.text !== undefined && !outcome.doubt && !outcome.isAccident;
const textOf = (probe) => [...probe.setup, probe.call, ...probe.imports].join(';');

class Corpus {
  /** `{call, probe, outcome}` for the calls that are worth varying. */
  entries = [];
  #known = new Map();
  #ways = new Map();
  #bisected = new Set();

  constructor(evaluator, baseline, signatures) {
    Object.assign(this, { evaluator, baseline, signatures });
  }

  /** The entry for `call`. It is kept if few others go its way, or if `keep` says so. */
  async run(call, keep = false) {
    let probe = probeOf(call);
    const key = textOf(probe);
    if (this.#known.has(key)) return this.#known.get(key);
    let outcome = await this.evaluator.evaluate(probe, this.baseline);
    if (outcome.isPromise && stepsOf(call).at(-1)?.args) {
      stepsOf((call = copy(call))).at(-1).waits = true;
      outcome = await this.evaluator.evaluate((probe = probeOf(call)), this.baseline);
    }
    const entry = { call, probe, outcome };
    if (this.#known.size > MOST_KNOWN) this.#known.clear();
    this.#known.set(key, entry);
    if (call.view === 'data' && /[{,] _/.test(outcome.text)) outcome.doubt = 'it shows private fields';
    if (outcome.doubt || outcome.isAccident) return entry;
    const way = `${probe.subject} ${stepsOf(call).at(-1)?.get} ${call.view} ${outcome.way}`;
    const count = this.#ways.get(way) ?? 0;
    this.#ways.set(way, count + 1);
    if (isSound(outcome) && (keep || count < PER_WAY)) this.entries.push(entry);
    if (Object(outcome.value) === outcome.value && count < PER_WAY) await this.#lookInto(call, outcome.value);
    delete outcome.value;
    return entry;
  }

  /** Adds calls that look at a result with no literal through its members, its text or its items. */
  async #lookInto(call, value) {
    if (call.view || stepsOf(call).length > 8 || (call.looks ?? 0) > 1) return;
    const uses = call.uses ?? [];
    const looks = (call.looks ?? 0) + 1;
    const isList = Array.isArray(value);
    for (const use of isList ? [[{ get: 'length' }], [{ get: '0' }]] : usesOf(value, this.signatures)) {
      const last = [...(uses.at(-1) ?? []), ...use];
      await this.run({ ...call, looks, uses: [...uses.slice(0, -1), last] });
    }
    const fits = {
      text:
        typeof value !== 'function' &&
        !isList &&
        !String(value.toString).includes('[native code]') &&
        value.toString,
      items: Symbol.iterator in value,
      entries: Object.getPrototypeOf(value) === null,
      data:
        typeof value !== 'function' && !call.looks && !Object.keys(value).some((key) => key.startsWith('_')),
    };
    for (const view of Object.keys(VIEWS)) if (fits[view]) await this.run({ ...call, view });
  }

  /** For a method that was called for its effect: adds calls that then look at the object. */
  async lookAfter(call) {
    const { value } = await this.evaluator.evaluate(probeOf({ ...call, uses: [] }), this.baseline);
    if (Object(value) !== value) return;
    for (const use of usesOf(value, this.signatures)) await this.run({ ...call, uses: [...call.uses, use] });
  }

  /** If two calls differ in one whole number and go different ways, adds the calls at the threshold. */
  async bisect(from, to) {
    const [before, after] = [from, to].map((entry) => slotsOf(entry.call).map((slot) => slot.tree));
    const index = before.findIndex((tree, at) => 'number' in tree && after[at]?.number !== tree.number);
    const pair = `${from.outcome.way} ${to.outcome.way} ${index}`;
    if (after[index]?.number === undefined || from.outcome.way === to.outcome.way || this.#bisected.has(pair))
      return;
    this.#bisected.add(pair);
    const at = (number) => this.run(withSlot(from.call, index, { number }));
    let [same, other] = [Math.round(before[index].number), Math.round(after[index].number)];
    for (let steps = 0; Math.abs(same - other) > 1 && steps < 60; steps++) {
      const middle = Math.floor((same + other) / 2);
      if ((await at(middle)).outcome.way === from.outcome.way) same = middle;
      else other = middle;
    }
    for (const entry of [await at(same), await at(other)]) {
      if (isSound(entry.outcome) && !this.entries.includes(entry)) this.entries.push(entry);
    }
  }
}

module.exports = { Corpus, isSound, textOf };

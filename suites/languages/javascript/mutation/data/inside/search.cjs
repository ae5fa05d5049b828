// The `search` task: for each mutant, finds calls that tell it from the baseline, the most natural first.
'use strict';
const { slotsOf, stepsOf } = require('./calls.cjs');
const { Corpus, isSound, textOf } = require('./corpus.cjs');
const { seedsOf } = require('./seeds.cjs');
const { switches } = require('./switches.cjs');
const { Variations, kindOf, simpler } = require('./vary.cjs');

/** Each stage ends after a number of calls, so that a seed gives the same probes. Time is only a backstop. */
const EXPLORE = { calls: 2500, ms: 8000 };
const PER_MUTANT = { calls: 2000, ms: 3000 };
const PER_CONTROL = { calls: 100, ms: 1000 };
const SHRINK = { calls: 300, ms: 1000 };
/** Calls to spend on a better probe once there is one, or on reaching a mutant that no call reaches. */
const SPARE_CALLS = 400;
const MOST_PROBES = 8;

const now = performance.now.bind(performance);

function* budget({ calls, ms }) {
  for (const end = now() + ms; calls > 0 && now() < end; calls--) yield;
}

/** A test that expects a class of error also passes for its subclasses. */
function differs(before, after) {
  if (!isSound(before) || after.text === undefined || after.doubt) return false;
  if (before.classes && after.classes)
    return !after.classes.some(({ name }) => name === before.classes[0].name);
  return before.essence !== after.essence;
}

/** The kinds of a call's arguments, with the function and position that each goes to. */
function shapesOf(call) {
  const steps = stepsOf(call);
  const kind = (tree) =>
    /^(true|false)$/.test(tree.code) ? 'boolean' : (tree.code?.replace(/.*=>.*/, '=>') ?? kindOf(tree));
  return steps.flatMap(({ args }, at) => {
    const callee = steps[at - 1]?.get ?? call.name;
    return args
      ? [`${callee} ${args.length}`, ...args.map((tree, index) => `${callee} ${index} ${kind(tree)}`)]
      : [];
  });
}

class Search {
  constructor(evaluator, state, baseline) {
    this.evaluator = evaluator;
    this.baseline = baseline;
    this.seeds = seedsOf(state, baseline);
    this.corpus = new Corpus(evaluator, baseline, state.signatures);
    this.variations = new Variations(state.seed, state.calls, state.source);
    /** How often the tests give each kind of argument at each position. */
    this.shapeCounts = new Map();
    this.usualValues = new Set(this.variations.pool.map((tree) => JSON.stringify(tree)));
  }

  async explore() {
    const { corpus, variations, seeds } = this;
    const pending = seeds.values();
    for (const _ of budget({ ...EXPLORE, calls: seeds.length })) {
      const call = pending.next().value;
      const { outcome } = await corpus.run(call, true);
      for (const shape of outcome.classes || outcome.doubt ? [] : shapesOf(call)) {
        this.shapeCounts.set(shape, (this.shapeCounts.get(shape) ?? 0) + 1);
      }
      if (call.uses && variations.below(seeds.length) < 100) await corpus.lookAfter(call);
    }
    for (const _ of corpus.entries.length ? budget(EXPLORE) : [])
      await this.#step(variations.pick(corpus.entries));
  }

  async #step(entry) {
    const next = await this.corpus.run(this.variations.vary(entry.call, this.seeds));
    if (!next.outcome.doubt) await this.corpus.bisect(entry, next);
    return next;
  }

  /** Lower for a call that is short, has arguments like those in the tests, and gives a real result. */
  #oddness({ call, probe, outcome }) {
    const rarity = shapesOf(call).reduce(
      (sum, shape) => sum + 1 / (1 + 2 * (this.shapeCounts.get(shape) ?? 0)),
      0,
    );
    const newValues = slotsOf(call).filter(({ tree }) => !this.usualValues.has(JSON.stringify(tree))).length;
    const isEmpty = /^0$|NaN|undefined|Infinity|\[object /.test(outcome.text);
    const length = probe.call.length + probe.setup.join().length + outcome.text.length / 4;
    return length + 60 * rarity + 3 * newValues + 25 * isEmpty + 10 * Boolean(outcome.classes);
  }

  async probesFor({ id, line, isControl }) {
    const { corpus, evaluator, variations } = this;
    if (corpus.entries.length === 0) return [];
    const mutant = await evaluator.load(id);
    const reaches = ({ outcome }) =>
      isSound(outcome) && (this.baseline.reached.has(id) || outcome.reached.has(id));
    const tried = new Set();
    const found = [];
    const tells = async (entry) => {
      if (!reaches(entry) || tried.has(textOf(entry.probe))) return false;
      tried.add(textOf(entry.probe));
      return differs(entry.outcome, await evaluator.evaluate(entry.probe, mutant)) && found.push(entry) > 0;
    };
    const limit = isControl ? PER_CONTROL : PER_MUTANT;
    const close = corpus.entries.filter(reaches);
    const pending = close.values();
    for (const _ of budget({ ...limit, calls: close.length })) await tells(pending.next().value);

    variations.focus(line);
    const ways = new Set(close.map((entry) => entry.outcome.way));
    let spare = SPARE_CALLS;
    for (const _ of budget(limit)) {
      if ((found.length || close.length === 0) && spare-- === 0) break;
      const count = corpus.entries.length;
      const next = await this.#step(variations.pick(close.length ? close : corpus.entries));
      for (const entry of [next, ...corpus.entries.slice(count)]) await tells(entry);
      if (reaches(next) && (!ways.has(next.outcome.way) || variations.below(10) === 0)) close.push(next);
      ways.add(next.outcome.way);
    }

    // The best call of each function is offered before a second, since the types may rule a function out.
    const ranked = () => {
      const sorted = found.toSorted((a, b) => this.#oddness(a) - this.#oddness(b));
      const family = (entry) => `${entry.probe.subject} ${shapesOf(entry.call)}`;
      const firsts = [...new Map(sorted.toReversed().map((entry) => [family(entry), entry])).values()];
      return [...new Set([...sorted.filter((entry) => firsts.includes(entry)).slice(0, 5), ...sorted])];
    };
    for (const entry of ranked().slice(0, 3)) await this.#shrink(entry, tells);
    const best = ranked().slice(0, MOST_PROBES);
    // What proves one mutant often proves its neighbour.
    corpus.entries.push(...best.filter((entry) => !corpus.entries.includes(entry)));
    return this.#confirmed(best, id);
  }

  async #shrink(best, tells) {
    let options = simpler(best.call);
    for (const _ of budget(SHRINK)) {
      const { value: call, done } = options.next();
      if (done) return;
      const entry = await this.corpus.run(call);
      if (isSound(entry.outcome) && this.#oddness(entry) < this.#oddness(best) && (await tells(entry))) {
        options = simpler((best = entry).call);
      }
    }
  }

  /** Tries the calls again on new copies of the modules, which earlier calls cannot have changed. */
  async #confirmed(entries, id) {
    if (entries.length === 0) return [];
    const { evaluator } = this;
    const [baseline, mutant] = [await evaluator.load(), await evaluator.load(id)];
    const probes = [];
    for (const { probe, outcome } of entries) {
      const before = await evaluator.evaluate(probe, baseline);
      const after = await evaluator.evaluate(probe, mutant);
      const again = await evaluator.evaluate(probe, mutant);
      if (before.text !== outcome.text || after.text !== again.text || !differs(before, after)) continue;
      const { name, module } = before.classes?.[0] ?? {};
      const imports = [...new Set([...probe.imports, ...(module ? [`${name} ${name} ${module}`] : [])])];
      probes.push({ ...probe, imports, before: before.text, after: after.text });
    }
    return probes;
  }
}

async function search(evaluator, state) {
  switches.note({ hasBegun: true });
  // Odd arguments leave rejected promises behind, which a runner would take as the end of this test.
  for (const event of ['unhandledRejection', 'uncaughtException']) {
    process.removeAllListeners(event).on(event, () => {});
  }
  const baseline = await evaluator.load();
  const finder = new Search(evaluator, state, baseline);
  // With no exploration there is nothing to vary, so a file that nothing loads costs no time.
  if (state.isLoadedByTests || baseline.reached.has(state.path)) await finder.explore();
  for (const mutant of state.mutants) {
    // The first note tells the driver to pass over this mutant, if the process dies on it.
    switches.note({ id: mutant.id, probes: [] });
    switches.note({ id: mutant.id, probes: await finder.probesFor(mutant) });
  }
}

module.exports = { search };

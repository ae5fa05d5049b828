// Makes calls that are close to a given one: at random to search, and step by step to shrink.
'use strict';
const { copy, slotsOf, stepsOf, withSlot } = require('./calls.cjs');

const kindOf = (tree) => Object.keys(tree)[0];
const unique = (list) => [...new Set(list)];

/** The numbers, words and property names in a piece of source text. */
function literalsIn(source) {
  const code = source.replace(/\/\*[^]*?\*\/|(^|\s)\/\/.*|^import .*|\bthrow [^]*?\)[;\n]/gm, '');
  const all = (pattern) =>
    [...code.matchAll(pattern)].map((found) => found.findLast((part) => part !== undefined));
  const inPatterns = all(/[=(,:]\s*\/((?:\\.|[^/\n])+)\//g).flatMap(
    (x) => x.replace(/\\\w|<\w+>/g, ' ').match(/[A-Za-z]+/g) ?? [],
  );
  return {
    numbers: unique(
      all(/(?<![\w.$])\d[\d_]*(?:\.\d+)?(?:e\d+)?/g).map((text) => Number(text.replaceAll('_', ''))),
    ).filter(Number.isFinite),
    words: unique([...all(/'([^'\\\n]{1,24})'|"([^"\\\n]{1,24})"/g), ...all(/^\s*(\w+):/gm), ...inPatterns]),
    keys: unique([
      ...all(/\b(?:opt\w*|config|settings|params)\??\.(\w+)/g),
      ...all(/(\w+)\?:|[{,]\s*(\w+) = /g),
    ]),
  };
}

class Variations {
  #state;

  /** `calls` are those that the tests made, and `source` is the mutated file. */
  constructor(seed, calls, source) {
    this.#state = seed | 0;
    this.lines = source.split('\n');
    this.far = this.near = literalsIn(source);
    const trees = calls.flatMap((call) => slotsOf(call).map((slot) => slot.tree));
    this.pool = unique(trees.map((tree) => JSON.stringify(tree))).map((text) => JSON.parse(text));
    this.keys = unique(this.pool.flatMap((tree) => tree.entries?.map(([key]) => key) ?? []));
    this.byKind = {};
    for (const tree of this.pool) (this.byKind[kindOf(tree)] ??= []).push(tree);
  }

  /** Favours the literals around `line` from now on. */
  focus(line) {
    this.near = literalsIn(this.lines.slice(Math.max(0, line - 3), line + 2).join('\n'));
  }

  /** A whole number below `limit`, from a linear congruential generator. */
  below(limit) {
    this.#state = (Math.imul(this.#state, 1664525) + 1013904223) | 0;
    return Math.floor(((this.#state >>> 0) / 2 ** 32) * limit);
  }

  pick(list) {
    return list[this.below(list.length)];
  }

  #literal(kind, fallback) {
    return this.pick((this.below(3) && this.near[kind].length ? this.near : this.far)[kind]) ?? fallback;
  }

  #number(old) {
    const constant = () => this.#literal('numbers', 2);
    const step = this.pick([-1, 0, 0, 1]);
    const value = this.pick([
      () => old + (step || 0.5),
      () => constant() + step,
      () => constant() + step,
      () => constant() * constant() + step,
      () => old * constant(),
      () => Math.round(old / constant()),
      () => old * this.pick([-1, -1, 0.5, 1.5, 2, 10]),
      () => this.pick([0, 1, -1, 2, 3, 5, 10, 100, 0.5, 1.5]),
    ])();
    return Number.isFinite(value) && Math.abs(value) < 1e15 ? Number(value.toPrecision(15)) + 0 : old;
  }

  #string(old) {
    const word = () => this.#literal('words', 'a');
    const at = this.below(old.length + 1);
    const swap = (pattern, make) => {
      const found = this.pick([...old.matchAll(pattern)]);
      return found
        ? old.slice(0, found.index) + make(found[0]) + old.slice(found.index + found[0].length)
        : old + make('1');
    };
    const mark = () => this.pick([' ', ' ', 'a', 'A', '0', '1', '-', '.', '/', '_', '\n']);
    const length = Math.min(Math.max(0, Math.round(this.#literal('numbers', 2)) + this.below(3) - 1), 1100);
    return this.pick([
      word,
      () => swap(/[A-Za-z]+/g, word),
      () => swap(/[A-Za-z]+/g, word),
      () => swap(/[\w-]+|\s+/g, () => ''),
      () => swap(/\d+(\.\d+)?/g, (digits) => String(this.#number(Number(digits)))),
      () => this.pick(['', old.slice(0, at), old.slice(at), old.slice(0, at) + old.slice(at + 1)]),
      () => this.pick([old + word(), word() + old, old + mark(), mark() + old]),
      () => old.slice(0, at) + this.pick([mark(), word(), old[at] ?? '']) + old.slice(at),
      () => this.pick([old.toUpperCase(), old.toLowerCase(), old + old, `${old} ${old}`]),
      () => (old[0] ?? 'a').repeat(length),
    ])().toWellFormed();
  }

  #anything() {
    return this.pick([
      () => copy(this.pick(this.pool) ?? { number: 1 }),
      () => ({ number: this.#number(1) }),
      () => ({ string: this.#literal('words', 'a') }),
      () => ({ code: this.pick(['true', 'true', 'false', 'null', 'undefined']) }),
      () => this.pick([{ items: [] }, { entries: [] }, { entries: [[this.#key(), { code: 'true' }]] }]),
    ])();
  }

  #key() {
    return this.pick([this.pick(this.keys), this.#literal('keys'), this.#literal('words')]) ?? 'a';
  }

  #value(tree) {
    const roll = this.below(12);
    if (roll === 0) return this.#anything();
    if (roll === 1) return copy(this.pick(this.byKind[kindOf(tree)] ?? [tree]));
    if ('number' in tree) return { number: this.#number(tree.number) };
    if ('string' in tree) return { string: this.#string(tree.string) };
    if (tree.code === 'true' || tree.code === 'false') return { code: String(tree.code === 'false') };
    const parts = tree.items ?? tree.entries;
    if (!parts) return this.#anything();
    if (roll < 5) return { [kindOf(tree)]: parts.toSpliced(this.below(parts.length), 1) };
    if (tree.items) {
      const added = parts.length ? this.#value(this.pick(parts)) : this.#anything();
      return { items: roll === 5 ? parts.toReversed() : [...parts, added] };
    }
    const key = this.#key();
    return { entries: [...parts.filter(([name]) => name !== key), [key, this.#anything()]] };
  }

  /** `call` with one change. `others` lend their arguments and their uses of an object. */
  vary(call, others) {
    const slots = slotsOf(call);
    const roll = this.below(10);
    if (slots.length && roll > 1) {
      const index = this.below(slots.length);
      return withSlot(call, index, this.#value(slots[index].tree));
    }
    const changed = copy(call);
    const other = copy(this.pick(others.filter((one) => one.name === call.name)) ?? call);
    if (other.uses && roll !== 0 && (changed.uses?.length ?? 0) < 5) {
      (changed.uses ??= []).splice(this.below(changed.uses.length + 1), 0, this.pick(other.uses));
      return changed;
    }
    const { args } = this.pick(stepsOf(changed).filter((step) => step.args)) ?? { args: [] };
    const choice = this.below(5);
    const lent = stepsOf(this.pick(others) ?? call).findLast((step) => step.args)?.args ?? [];
    if (choice === 0) args.pop();
    else if (choice === 1) args.reverse();
    else if (choice === 2) args.splice(0, args.length, ...copy(lent));
    else if (args.length < 5)
      args.push(stepsOf(other).findLast((step) => step.args)?.args[args.length] ?? this.#anything());
    return changed;
  }
}

function* simplerValues(tree) {
  if ('number' in tree) {
    const { number } = tree;
    const rounded = [1, 2, 3].map((digits) => Number(number.toPrecision(digits)));
    for (const value of [1, 2, Math.abs(number), Math.round(number) + 0, ...rounded]) yield { number: value };
  } else if ('string' in tree) {
    const { string } = tree;
    for (const found of [...string.matchAll(/\d+(\.\d+)?|\p{L}+|[^]/gu)].slice(0, 30)) {
      const around = (middle) => ({
        string: string.slice(0, found.index) + middle + string.slice(found.index + found[0].length),
      });
      yield around('');
      if (/\d/.test(found[0])) yield around('1');
    }
  } else if (tree.items ?? tree.entries) {
    const parts = tree.items ?? tree.entries;
    for (const at of parts.keys()) yield { [kindOf(tree)]: parts.toSpliced(at, 1) };
  }
}

/** Calls with one part of `call` left out or made plainer. */
function* simpler(call) {
  if (call.view) yield { ...call, view: undefined };
  for (const at of (call.uses ?? []).keys()) yield { ...call, uses: call.uses.toSpliced(at, 1) };
  for (const [at, step] of stepsOf(call).entries()) {
    for (let index = (step.args?.length ?? 0) - 1; index >= 0; index--) {
      const changed = copy(call);
      stepsOf(changed)[at].args.splice(index, 1);
      yield changed;
    }
  }
  const keys = new Set(slotsOf(call).flatMap(({ tree }) => tree.entries?.map(([key]) => key) ?? []));
  const letter = [...'abcd'].find((one) => !keys.has(one));
  for (const key of letter ? keys : []) {
    const changed = copy(call);
    for (const entry of slotsOf(changed).flatMap(({ tree }) => tree.entries ?? [])) {
      if (entry[0] === key) entry[0] = letter;
    }
    yield changed;
  }
  for (const [index, { tree }] of slotsOf(call).entries()) {
    if (!tree.entries && tree.code !== 'undefined') yield withSlot(call, index, { entries: [] });
    for (const value of simplerValues(tree)) yield withSlot(call, index, value);
  }
}

module.exports = { Variations, kindOf, simpler };

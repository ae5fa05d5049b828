// Loads the project's modules and evaluates probes on them, in the context where its tests would run.
'use strict';
const { register } = require('node:module');
const { clearTimeout, setTimeout } = require('node:timers');
const { pathToFileURL } = require('node:url');
const { types } = require('node:util');
const vm = require('node:vm');
const { ERRORS, install, purity } = require('./purity.cjs');
const { switches } = require('./switches.cjs');
const { essence, treeOf, write } = require('./values.cjs');

const MOST_PASSES = 200_000;
const LONGEST_RESULT = 400;
const LATE = Symbol('late');

class Evaluator {
  #round = 0;
  limitMs = 250;

  /** `mocks` is Jest's `jest` or Vitest's `vi`. `loaders` has a function for each module. */
  constructor({ realm, context, mocks, loaders }) {
    Object.assign(this, { realm, context, mocks, loaders });
    const state = switches.state();
    mocks?.useRealTimers();
    mocks?.restoreAllMocks();
    if (!mocks && state.task === 'search') register?.('./fresh-imports.mjs', pathToFileURL(__filename));
    install(realm, state);
    this.root = state.root;
  }

  /** New copies of the modules, with the mutant numbered `active` on. A module that fails is left out. */
  async load(active = -1) {
    this.mocks?.resetModules();
    for (const file of this.mocks ? [] : Object.keys(require.cache)) {
      const isOwn =
        file.startsWith(this.root) && !file.startsWith(__dirname) && !file.includes('/node_modules/');
      if (isOwn) delete require.cache[file];
    }
    const copy = { active, modules: new Map(), reached: new Set() };
    this.#begin(copy, 'load', copy.reached);
    switches.passesLeft *= 100;
    this.#round++;
    for (const [name, load] of Object.entries(this.loaders)) {
      try {
        copy.modules.set(name, await load(this.#round));
      } catch (error) {
        copy.failure = `${name} does not load: ${error?.message}`;
      }
    }
    copy.doubt = purity.doubt;
    this.#end();
    return copy;
  }

  /**
   * What `probe` gives on `copy`: `text` as in `Probe.before`, or else the `value` that has no literal, or
   * a `doubt`. For an error, `classes` names its class and those above it.
   */
  async evaluate(probe, copy) {
    const imports = probe.imports.map((entry) => entry.match(/^(\S+) (\S+) (.*)$/).slice(1));
    if (imports.some(([, , module]) => !copy.modules.has(module))) return { doubt: copy.failure };
    const lines = [...probe.setup, `return [${probe.call}]`].join(';\n');
    const waits = /\bawait /.test(lines);
    const code = `(${waits ? 'async ' : ''}(${imports.map(([, local]) => local)}) => {${lines}})`;
    const reached = new Set();
    let outcome;
    this.realm.__gateFuzzingImports = imports.map(([name, , module]) =>
      exported(copy.modules.get(module), name),
    );
    this.#begin(copy, 'call', reached);
    try {
      const script = new vm.Script(`'use strict'; ${code}(...__gateFuzzingImports)`);
      const options = { timeout: this.limitMs, displayErrors: false };
      let result = this.context
        ? script.runInContext(this.context, options)
        : script.runInThisContext(options);
      if (waits) result = await this.#within(result);
      this.#end();
      outcome = result === LATE ? { doubt: 'it timed out', isSlow: true } : describe(result[0]);
    } catch (error) {
      this.#end();
      const modules = imports.map(([, , module]) => [module, copy.modules.get(module)]);
      const isSlow = error?.code === 'ERR_SCRIPT_EXECUTION_TIMEOUT';
      outcome = isSlow ? { doubt: 'it timed out', isSlow } : describeError(error, modules);
    }
    const polluted = Object.keys(this.realm.Object.prototype);
    for (const key of polluted) delete this.realm.Object.prototype[key];
    outcome.doubt ||= copy.doubt || purity.doubt;
    if (outcome.text?.includes(this.root)) outcome.doubt = "its result holds the repository's path";
    if (polluted.length) outcome.doubt = 'it changes Object.prototype';
    if (switches.passesLeft <= 0) outcome.doubt = 'it timed out';
    return { ...outcome, reached, way: switches.way };
  }

  /** The `evaluate` task. A second evaluation shows whether the probe changes what it depends on. */
  async report(probe) {
    this.limitMs = 5000;
    const copy = await this.load();
    const first = await this.evaluate(probe, copy);
    const second = await this.evaluate(probe, copy);
    let doubt = first.doubt || second.doubt;
    if (first.text === undefined) doubt ||= 'its result cannot be written as a literal';
    if (first.text !== second.text) doubt ||= 'it gives another result when it is repeated';
    if (first.isAccident && first.text === probe.before) doubt ||= 'its error is an accident';
    switches.note({ outcome: { text: first.text, doubt } });
  }

  #begin(copy, phase, reached) {
    Object.assign(switches, {
      isInTask: true,
      active: copy.active,
      reached,
      way: 0,
      passesLeft: MOST_PASSES,
    });
    Object.assign(purity, { phase, doubt: '' });
  }

  #end() {
    Object.assign(switches, { isInTask: false, active: -1, reached: null });
    purity.phase = null;
  }

  #within(promise) {
    let timer;
    const late = new Promise((resolve) => (timer = setTimeout(resolve, this.limitMs, LATE)));
    return Promise.race([promise, late]).finally(() => clearTimeout(timer));
  }
}

/** An export, whether the module came from `import` or `require`. */
function exported(module, name) {
  const isCompiled = module?.__esModule || module?.[Symbol.toStringTag] === 'Module';
  if (name === '*' || name === 'default') return isCompiled && 'default' in module ? module.default : module;
  return module?.[name];
}

function describe(value) {
  if (types.isPromise(value)) {
    value.catch(() => {});
    return { isPromise: true };
  }
  const tree = treeOf(value);
  if (!tree) return { value };
  const text = write(tree);
  return text.length > LONGEST_RESULT ? {} : { text, essence: essence(tree) };
}

/** Names the error by the nearest class that a test can name: a global, or an export of `modules`. */
function describeError(error, modules) {
  if (!types.isNativeError(error)) return { doubt: 'it throws something that is not an Error' };
  const classes = [];
  for (
    let prototype = Object.getPrototypeOf(error);
    prototype;
    prototype = Object.getPrototypeOf(prototype)
  ) {
    const { constructor } = prototype;
    const { name } = constructor;
    const [module] = modules.find(([, exports]) => exports?.[name] === constructor) ?? [];
    if (module || ERRORS.includes(name)) classes.push({ name, module });
  }
  const text = `raises ${classes[0].name}`;
  return { text, essence: text, classes, isAccident: !purity.deliberate.has(error) };
}

module.exports = { Evaluator, exported };

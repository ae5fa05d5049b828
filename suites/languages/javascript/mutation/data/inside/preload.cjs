// Loaded into every Node process under the runner. Defines the global that the rewritten files call.
'use strict';
const { syncBuiltinESMExports } = require('node:module');
const vm = require('node:vm');
const { switches } = require('./switches.cjs');

const contexts = [];

const hooks = Object.freeze({
  on: (id) => switches.on(id),
  pass: (value) => switches.pass(value),
  loaded: (source) => switches.loaded(source),
  watch: (exports, module, isWhole) => require('./record.cjs').watch(exports, module, isWhole),
  task(realm, mocks, loaders) {
    const context = contexts
      .map((held) => held.deref())
      .find((x) => x && vm.runInContext('this', x) === realm);
    const { Evaluator } = require('./evaluator.cjs');
    const evaluator = new Evaluator({ realm, context, mocks, loaders });
    const state = switches.state();
    return state.task === 'search'
      ? require('./search.cjs').search(evaluator, state)
      : evaluator.report(state.probe);
  },
});

const define = (target) =>
  Object.defineProperty(target, '__gateFuzzing', { value: hooks, configurable: true });
define(globalThis);

// Jest gives each test file a new context, in a process that lives on from one mutant to the next.
const { createContext } = vm;
vm.createContext = (...given) => {
  const context = define(createContext(...given));
  contexts.splice(0, contexts.length - 20);
  contexts.push(new WeakRef(context));
  if (!switches.isInTask) switches.reset();
  return context;
};
syncBuiltinESMExports();

// Records the calls that a test file makes, through proxies around what it imports and what that returns.
'use strict';
const { types } = require('node:util');
const { switches } = require('./switches.cjs');
const { isPlain, treeOf } = require('./values.cjs');

const MOST_CALLS = 3000;
const MOST_USES = 6;
/** By proxy: the real value, and `made`, the call that gives it. */
const watched = new WeakMap();
let seen = new Set();
let seenIn = null;

const real = (value) => watched.get(value)?.target ?? value;

function note(value) {
  if (seenIn !== switches.state()) [seen, seenIn] = [new Set(), switches.state()];
  const text = JSON.stringify(value);
  if (seen.size < MOST_CALLS && !seen.has(text) && text.length < 4000) switches.note(value);
  seen.add(text);
}

function hasMethods(value) {
  if (typeof value === 'function') return true;
  if (Object(value) !== value || Array.isArray(value) || types.isNativeError(value)) return false;
  const prototype = Object.getPrototypeOf(value);
  if (prototype === null || isPlain(value)) {
    return Object.values(Object.getOwnPropertyDescriptors(value)).some((x) => typeof x.value === 'function');
  }
  return !String(prototype.constructor).includes('[native code]');
}

/**
 * `place.call` is how the value's owner came about, and `place.steps` lead on from there. An owner that a
 * call returned has `place.history`, the uses of it so far.
 */
function wrap(target, place) {
  if (watched.has(target) || !hasMethods(target)) return target;
  const { call, history } = place;
  const made = { ...call, steps: [...call.steps, ...place.steps] };

  function invoke(given, isNew, perform) {
    const args = given.map((value) => treeOf(value, (inner) => watched.get(inner)?.made));
    if (args.includes(null)) return perform(given.map(real));
    const step = { args, ...(isNew && { isNew }) };
    const steps = [...place.steps, step];
    const whole = { ...call, steps: [...call.steps, ...steps] };
    let result;
    try {
      result = perform(given.map(real));
      if (types.isPromise(result)) step.waits = true;
    } finally {
      if (!history) note({ call: whole });
      else if (history.length < MOST_USES) note({ call: { ...call, uses: [...history, steps] } });
      history?.push(steps);
    }
    const follow = (value) =>
      whole.steps.length > 8 ? value : wrap(value, { call: whole, steps: [], history: [] });
    return step.waits ? result.then(follow) : follow(result);
  }

  const proxy = new Proxy(target, {
    apply: (_, self, given) => invoke(given, false, (args) => Reflect.apply(target, real(self), args)),
    construct: (_, given, subclass) =>
      invoke(given, true, (args) => Reflect.construct(target, args, real(subclass))),
    set: (_, key, value) => Reflect.set(target, key, value),
    get(_, key) {
      const value = target[key];
      const own = Object.getOwnPropertyDescriptor(target, key);
      if (own && !own.configurable && !own.writable) return value;
      if (typeof key === 'symbol')
        return typeof value === 'function' && key !== Symbol.hasInstance ? value.bind(target) : value;
      if (
        key === 'prototype' ||
        key === 'constructor' ||
        value === Function.prototype[key === 'apply' ? key : 'call']
      )
        return value;
      return wrap(value, { ...place, steps: [...place.steps, { get: key }] });
    },
  });
  watched.set(proxy, { target, made });
  return proxy;
}

/** `isWhole` is true for what `require` returned, which may itself be a function. */
function watch(exports, module, isWhole) {
  note({ module });
  const exported = (value, name) => wrap(value, { call: { module, name, steps: [] }, steps: [] });
  if (Object(exports) !== exports) return exports;
  if (isWhole && (typeof exports === 'function' || !isPlain(exports))) return exported(exports, '*');
  return new Proxy(
    {},
    {
      get: (_, name) => (typeof name === 'string' ? exported(exports[name], name) : exports[name]),
      set: (_, name, value) => Reflect.set(exports, name, value),
      has: (_, name) => name in exports,
    },
  );
}

module.exports = { watch };

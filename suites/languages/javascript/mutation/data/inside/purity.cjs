// Notices when the project's code uses chance, the clock, its surroundings or anything with a side effect.
'use strict';
const { syncBuiltinESMExports } = require('node:module');
const path = require('node:path');

const ERRORS = ['Error', 'TypeError', 'RangeError', 'SyntaxError', 'ReferenceError', 'URIError', 'EvalError'];
const DRIVER = path.dirname(__dirname);
const patched = new WeakSet();
const PlainError = Error;

const purity = {
  /** `load` while modules load, `call` while a probe runs, else null. */
  phase: null,
  doubt: '',
  root: '',
  /** Errors that the project constructed, as opposed to those that the engine threw. */
  deliberate: new WeakSet(),
};

/** The stack's frames that name a file, the driver's aside. */
function callers() {
  const { stackTraceLimit } = PlainError;
  PlainError.stackTraceLimit = 25;
  const { stack } = new PlainError();
  PlainError.stackTraceLimit = stackTraceLimit;
  return stack
    .split('\n')
    .filter((frame) => frame.includes('/') && !frame.includes(DRIVER) && !/[( ]node:/.test(frame));
}

function isProject(frame = '') {
  const inTree = frame.includes(purity.root) || frame.includes(encodeURI(purity.root));
  return inTree && !frame.includes('/node_modules/') && !/gate-fuzzing-\d/.test(frame);
}

/** `blocks` refuses the act. `atLoad` counts it also when a module does it as it loads. */
function suspect(reason, { blocks = false, atLoad = blocks } = {}) {
  const { phase } = purity;
  if (!phase || (phase === 'load' && !atLoad)) return;
  purity.phase = null;
  const isOwn = phase === 'load' ? isProject(callers()[0]) : callers().some(isProject);
  purity.phase = phase;
  if (!isOwn) return;
  purity.doubt ||= `it ${reason}`;
  if (blocks) throw new PlainError(`A probe may not do this: it ${reason}`);
}

/** Watches the functions of `owner` whose names match. `options.when` may limit it to some arguments. */
function watchFunctions(owner, names, reason, options = {}) {
  for (const name of owner ? Object.getOwnPropertyNames(owner) : []) {
    const { value, writable } = Object.getOwnPropertyDescriptor(owner, name) ?? {};
    if (!names.test(name) || typeof value !== 'function' || !writable || patched.has(value)) continue;
    const check = (args) => (options.when?.(...args) ?? true) && suspect(reason, options);
    owner[name] = new Proxy(value, {
      apply: (target, self, args) => (check(args), Reflect.apply(target, self, args)),
      construct: (target, args, subclass) => (check(args), Reflect.construct(target, args, subclass)),
    });
    patched.add(owner[name]);
  }
}

function watchNode() {
  const fs = require('node:fs');
  const crypto = require('node:crypto');
  const chance = ['uses randomness', { atLoad: true }];
  for (const owner of [fs, fs.promises]) {
    watchFunctions(
      owner,
      /^(read|l?stat|exists|access|realpath|opendir|glob|createReadStream)/,
      'reads files',
    );
    const writes =
      /^(write(File)?|append|mk|rm|unlink|rename|cp|copy|l?ch|l?utimes|symlink|link|truncate|open|createWrite|watch)/;
    watchFunctions(owner, writes, 'writes files', { blocks: true });
  }
  watchFunctions(require('node:child_process'), /^(exec|spawn|fork)/, 'starts a process', { blocks: true });
  watchFunctions(require('node:worker_threads'), /^Worker$/, 'starts a thread', { blocks: true });
  const network = ['uses the network', { blocks: true }];
  watchFunctions(require('node:net').Socket.prototype, /^connect$/, ...network);
  watchFunctions(require('node:net').Server.prototype, /^listen$/, ...network);
  watchFunctions(require('node:dgram'), /^createSocket$/, ...network);
  for (const owner of [require('node:dns'), require('node:dns').promises])
    watchFunctions(owner, /^(lookup|resolve)/, ...network);
  watchFunctions(require('node:os'), /^[a-z]/, 'depends on the machine', { atLoad: true });
  watchFunctions(crypto, /^(random|pseudoRandom|generate)/, ...chance);
  watchFunctions(Object.getPrototypeOf(crypto.webcrypto), /^(getRandomValues|randomUUID)$/, ...chance);
}

function watchTime(realm, clockShift) {
  const { Date: RealDate } = realm;
  const { now } = RealDate;
  const zone = 'depends on the time zone';
  const isLocal = (text) =>
    typeof text === 'string' && !/^\d{4}(-\d\d){0,2}$|(Z|GMT|UTC|:\d\d(\.\d+)? ?[+-]\d\d:?\d\d)$/.test(text);
  RealDate.now = () => (suspect('reads the clock'), now() + clockShift);
  watchFunctions(RealDate, /^parse$/, zone, { when: isLocal });
  watchFunctions(RealDate.prototype, /^([gs]et(?!UTC|Time$)|to(Date|Time|Locale.*)?String$)/, zone);
  realm.Date = new Proxy(RealDate, {
    apply: () => String(new RealDate(RealDate.now())),
    construct(target, args, subclass) {
      if (args.length > 1 || isLocal(args[0])) suspect(zone);
      return Reflect.construct(target, args.length ? args : [RealDate.now()], subclass);
    },
  });
  watchFunctions(realm.performance && Object.getPrototypeOf(realm.performance), /^now$/, 'reads the clock');
  watchFunctions(realm.process?.hrtime, /^bigint$/, 'reads the clock');
  watchFunctions(realm.process, /^(hrtime|uptime|cpuUsage|memoryUsage)$/, 'reads the clock');
  // A timer is refused, since a long one would keep the process alive.
  const waits = { blocks: true, atLoad: false };
  watchFunctions(realm, /^set(Timeout|Interval)$/, 'depends on timing', {
    when: (_, ms) => ms > 0,
    ...waits,
  });
  watchFunctions(require('node:timers/promises'), /^set(Timeout|Interval)$/, 'depends on timing', waits);
}

function watchSurroundings(realm) {
  const locale = 'depends on the locale';
  watchFunctions(realm.Math, /^random$/, 'uses randomness', { atLoad: true });
  watchFunctions(realm, /^fetch$/, 'uses the network', { blocks: true });
  for (const { prototype } of [realm.Number, realm.BigInt, realm.String, realm.Array]) {
    watchFunctions(prototype, /^toLocale/, locale, { when: (name) => !name });
  }
  watchFunctions(realm.String.prototype, /^localeCompare$/, locale, { when: (_, name) => !name });
  watchFunctions(realm.Intl, /^DateTimeFormat$/, 'depends on the time zone', { atLoad: true });
  watchFunctions(realm.Intl, /^[A-Z]/, locale, { atLoad: true, when: (name) => !name });
  if (!realm.process) return;
  watchFunctions(realm.process, /^(exit|abort|kill|chdir)$/, 'acts on a process', { blocks: true });
  watchFunctions(realm.process, /^cwd$/, 'depends on the working folder');
  for (const name of ['pid', 'ppid', 'argv', 'execPath', 'version', 'versions', 'platform', 'arch']) {
    let value = realm.process[name];
    const get = () => (suspect('depends on the machine'), value);
    Reflect.defineProperty(realm.process, name, { get, set: (given) => (value = given) });
  }
  const touch = (name) => name === 'NODE_ENV' || suspect('depends on the environment');
  realm.process.env = new Proxy(realm.process.env, {
    get: (env, name) => (touch(name), env[name]),
    has: (env, name) => (touch(name), name in env),
    set: (env, name, value) => (touch(), Reflect.set(env, name, value)),
    ownKeys: (env) => (touch(), Reflect.ownKeys(env)),
  });
}

/** The engine makes its own errors without looking up these globals. */
function watchErrors(realm) {
  const mark = (error) => {
    if (purity.phase === 'call' && isProject(callers()[0])) purity.deliberate.add(error);
    return error;
  };
  for (const name of ERRORS) {
    realm[name] = new Proxy(realm[name], {
      apply: (target, _, args) => mark(target(...args)),
      construct: (target, args, subclass) => mark(Reflect.construct(target, args, subclass)),
    });
  }
}

/** Call this before the project's modules load, since they may keep hold of these functions. */
function install(realm, { root, clockShift = 0 }) {
  purity.root = root;
  watchNode();
  watchTime(realm, clockShift);
  watchSurroundings(realm);
  watchErrors(realm);
  syncBuiltinESMExports();
}

module.exports = { ERRORS, install, purity };

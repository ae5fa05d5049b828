// Values as trees that can be varied, and as source text.
//
// A tree is {number}, {string}, {items}, {entries}, {code} for any other literal, or {made} for an object
// that a call of the project returned. Values may come from another context, so `instanceof` is no use.
'use strict';
const { types } = require('node:util');

const MOST_PARTS = 60;
const NAME = /^[A-Za-z_$][\w$]*$/;
const OWN_WORDS = new Set('return true false null undefined typeof if else const async'.split(' '));

class Unwritable extends Error {}

const isPlain = (value) => {
  const prototype = Object.getPrototypeOf(value);
  return prototype?.constructor?.name === 'Object' && Object.getPrototypeOf(prototype) === null;
};

/** The text of a short arrow function that uses nothing but its parameters. Others get a stand-in. */
function standalone(value) {
  const text = Function.prototype.toString.call(value).replace(/\s+/g, ' ');
  const parameters = text.match(/^(?:async )?\(?([\w$, ]*)\)? ?=>/)?.[1].match(/[\w$]+/g) ?? [];
  const words = text.replace(/'[^']*'|"[^"]*"/g, '').match(/(?<![.\w$])[A-Za-z_$][\w$]*/g) ?? [];
  const isClosed = words.every((word) => parameters.includes(word) || OWN_WORDS.has(word));
  if (
    /^(async )?(\([\w$, ]*\)|[\w$]+) ?=>/.test(text) &&
    isClosed &&
    text.length < 120 &&
    !/\/[/*]/.test(text)
  )
    return text;
  if (/^class\b|\[native code]/.test(text)) throw new Unwritable();
  return '(value) => value';
}

/** The tree of `value`, or null. `origin` is given for arguments, which may be functions or made objects. */
function treeOf(root, origin) {
  let parts = 0;
  function visit(value) {
    if (++parts > MOST_PARTS) throw new Unwritable();
    if (typeof value === 'string') return { string: value };
    if (Object.is(value, -0)) return { code: '-0' };
    if (Number.isFinite(value)) return { number: value };
    if (typeof value === 'bigint') return { code: `${value}n` };
    if (typeof value === 'symbol') throw new Unwritable();
    if (Object(value) !== value) return { code: String(value) };
    if (origin?.(value)) return { made: origin(value) };
    if (typeof value === 'function' && origin) return { code: standalone(value) };
    if (typeof value === 'function' || types.isProxy(value)) throw new Unwritable();
    const kind = Object.getPrototypeOf(value)?.constructor?.name;
    const keys = Reflect.ownKeys(value);
    if (kind === 'Array' && Array.isArray(value) && keys.length === value.length + 1)
      return { items: Array.from(value, visit) };
    if (kind === 'RegExp') return { code: String(value) };
    if (kind === 'Date' && !Number.isNaN(+value)) return { code: `new Date('${value.toISOString()}')` };
    if (['Map', 'Set', 'Uint8Array'].includes(kind)) {
      const items = Array.from(value, visit);
      return { code: `new ${kind}(${items.length ? write({ items }) : ''})` };
    }
    const isData = (key) =>
      typeof key === 'string' && Object.getOwnPropertyDescriptor(value, key).writable !== undefined;
    if (!isPlain(value) || !keys.every(isData) || keys.length !== Object.keys(value).length)
      throw new Unwritable();
    return { entries: keys.map((key) => [key, visit(value[key])]) };
  }
  try {
    return visit(root);
  } catch {
    return null; // Reading an exotic object can throw anything.
  }
}

function quote(text) {
  const escape = (char) =>
    char
      .split('')
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
      .join('');
  const double = JSON.stringify(text).replace(/[\p{C}\u2028\u2029]/gu, escape);
  if (text.includes("'") && !text.includes('"')) return double;
  return `'${double.slice(1, -1).replace(/\\.|'/g, (part) => ({ '\\"': '"', "'": "\\'" })[part] ?? part)}'`;
}

function writeKey(key) {
  if (key === '__proto__') return "['__proto__']";
  return NAME.test(key) ? key : quote(key);
}

/** `writeMade` writes a {made} tree. */
function write(tree, writeMade) {
  if ('number' in tree) return String(tree.number).replace('e+', 'e');
  if ('string' in tree) {
    const run = writeMade && tree.string.match(/^(.)\1{19,}$/su);
    return run ? `${quote(run[1])}.repeat(${[...tree.string].length})` : quote(tree.string);
  }
  if (tree.items) return `[${tree.items.map((item) => write(item, writeMade)).join(', ')}]`;
  if (tree.made) return writeMade(tree.made);
  if (!tree.entries) return tree.code;
  const entries = tree.entries.map(([key, value]) => `${writeKey(key)}: ${write(value, writeMade)}`);
  return entries.length ? `{ ${entries.join(', ')} }` : '{}';
}

/** Equal for two results that differ only in the order of keys, float noise or the sign of zero. */
function essence(tree) {
  if (tree.items) return `[${tree.items.map(essence)}]`;
  if (tree.entries) return `{${tree.entries.map(([key, value]) => quote(key) + essence(value)).sort()}}`;
  const rounded = (digits) =>
    Math.abs(digits) < 1e-9 ? '0' : String(Number(Number(digits).toPrecision(10)));
  if ('number' in tree) return Number.isSafeInteger(tree.number) ? String(tree.number) : rounded(tree.number);
  const text = write(tree)
    .replace(/^-0$/, '0')
    .replace(/\d+\.\d{10,}(e-?\d+)?/g, rounded);
  return /^new (Map|Set)/.test(text)
    ? text
        .split(/[[\], ]+/)
        .sort()
        .join()
    : text;
}

module.exports = { NAME, essence, isPlain, quote, treeOf, write };

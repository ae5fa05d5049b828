// Rewrites the throwaway tree: sources get every mutant behind a switch, and tests get their calls recorded.
'use strict';

/** Each kind of site: what opens the choice, what a deletion leaves, what surrounds the original, the end. */
const FORMS = {
  // A call, since a line that starts with a bracket would continue the line above it.
  expression: ['__gateFuzzing.pass(', null, '(', ')', ')'],
  label: ['(', 'NaN', '(', ')', ')'],
  item: ['...(', '[]', '[', ']', ')'],
  entry: ['...(', '{}', '{', '}', ')'],
};
/** From the outermost, for sites that span the same text. */
const KINDS = ['statement', 'item', 'entry', 'label', 'expression'];

/** The source `data` with its `mutants` built in. `name` is reported when the file loads. */
function withSwitches(data, mutants, name) {
  const byPlace = new Map();
  for (const mutant of mutants) {
    const place = JSON.stringify(mutant.site);
    if (!byPlace.has(place)) byPlace.set(place, { ...mutant.site, mutants: [] });
    byPlace.get(place).mutants.push(mutant);
  }
  const sites = [...byPlace.values()].sort(
    (a, b) => a.start - b.start || b.end - a.end || KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind),
  );
  const text = (start, end) => data.toString('utf8', start, end);
  const isOn = (mutant) => `__gateFuzzing.on(${mutant.id})`;
  let next = 0;

  function choice({ start, end, kind, mutants }) {
    const original = render(start, end);
    if (kind === 'statement') return `if (${mutants.map(isOn).join(' || ')}) {} else {${original}}`;
    const [open, nothing, before, after, close] = FORMS[kind];
    const changed = (mutant) =>
      nothing ?? `(${text(start, mutant.start)}${mutant.new}${text(mutant.end, end)})`;
    const branches = mutants.map((mutant) => `${isOn(mutant)} ? ${changed(mutant)} : `).join('');
    // The space keeps `return!x` from becoming one word.
    return ` ${open}${branches}${before}${original}${after}${close}`;
  }

  function render(start, end) {
    let result = '';
    while (next < sites.length && sites[next].start < end) {
      const site = sites[next++];
      result += text(start, site.start) + choice(site);
      start = site.end;
    }
    return result + text(start, end);
  }

  return `${render(0, data.length)}\n;__gateFuzzing.loaded(${JSON.stringify(name)});\n`;
}

/** Turns type checks off. The comment goes below a shebang and a first block comment, which Jest reads. */
function unchecked(text) {
  return text.replace(/^\uFEFF?(#!.*\r?\n)?(\s*\/\*[^]*?\*\/)?/, (top) => `${top}// @ts-nocheck\n`);
}

const IMPORT =
  /^import\s+(?!type\s)(?:([\w$]+)\s*,?\s*)?(?:\*\s*as\s+([\w$]+)|\{([^}]*)\})?\s*from\s*(['"])(.+?)\4;?/gm;
const REQUIRE = /(?<![.\w])require\((['"])(.+?)\1\)/g;

/** A test file whose imports pass through inside/record.cjs. `moduleOf` gives null for those to leave alone. */
function withRecording(text, moduleOf) {
  let count = 0;
  const watched = (value, module, isWhole) =>
    `__gateFuzzing.watch(${value}, ${JSON.stringify(module)}, ${isWhole})`;
  return text
    .replace(REQUIRE, (all, _, specifier) =>
      moduleOf(specifier) ? watched(all, moduleOf(specifier), true) : all,
    )
    .replace(IMPORT, (all, first, namespace, list = '', quote, specifier) => {
      if (!moduleOf(specifier)) return all;
      const names = list
        .replace(/\/\/.*|\/\*[^]*?\*\//g, '')
        .split(',')
        .map((name) => name.trim())
        .filter((name) => name && !/^type\s/.test(name))
        .map((name) => name.replace(/\s+as\s+/, ': '));
      if (first) names.push(`default: ${first}`);
      const raw = `__gateFuzzing${count++}`;
      const value = watched(raw, moduleOf(specifier), false);
      const whole = namespace ? ` const ${namespace} = ${value};` : '';
      return `import * as ${raw} from ${quote}${specifier}${quote}; const { ${names} } = ${value};${whole}`;
    });
}

module.exports = { unchecked, withRecording, withSwitches };

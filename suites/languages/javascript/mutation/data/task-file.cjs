// Writes a test file that hands the project's modules to a task in inside/. As a test, it has them compiled
// and resolved just as the project's own tests do.
'use strict';
const fs = require('node:fs');
const path = require('node:path');

let written = 0;

function pathBeside(near) {
  const name = path.basename(near);
  const word = `gate-fuzzing-${written++}`;
  return path.join(path.dirname(near), name.startsWith('test-') ? `test-${word}-${name}` : `${word}.${name}`);
}

function source(runner, model, specifiers) {
  const isModule = /^import\b/m.test(model) || runner === 'vitest';
  const bring = (names, from) =>
    isModule ? `import ${names} from '${from}';` : `const ${names} = require('${from}');`;
  const loader = (specifier) => {
    const quoted = JSON.stringify(specifier);
    if (!isModule) return `require(${quoted})`;
    if (runner !== 'node') return `import(${quoted})`;
    // Under tsx, a file with `import` may still run as CommonJS.
    return `typeof require === 'function' ? require(${quoted}) : import(${quoted} + '?fresh=' + round)`;
  };
  const loaders = Object.entries(specifiers).map(
    ([key, x]) => `[${JSON.stringify(key)}]: (round) => ${loader(x)}`,
  );
  const mocks = { jest: 'mocks', vitest: 'vi' }[runner];
  const head = {
    jest: bring(isModule ? '{ jest as mocks, test }' : '{ jest: mocks, test }', '@jest/globals'),
    vitest: bring('{ test, vi }', 'vitest'),
    node: bring('{ test }', 'node:test'),
  }[runner];
  const environment = model.match(/@(jest|vitest)-environment +\S+/)?.[0] ?? '';
  const task = `__gateFuzzing.task(globalThis, ${mocks}, { ${loaders.join(', ')} })`;
  const test = runner === 'node' ? `test('task', () => ${task});` : `test('task', () => ${task}, 3600000);`;
  return `/** ${environment} */\n// @ts-nocheck\n${head}\n${test}\n`;
}

/** Calls `use` with the path of such a file, which lies beside the test file `near` for that long. */
async function withTaskFile({ runner, modules, near, names }, use) {
  const file = pathBeside(near);
  const specifiers = Object.fromEntries(names.map((name) => [name, modules.specifier(name, file)]));
  fs.writeFileSync(file, source(runner, fs.readFileSync(near, 'utf8'), specifiers), { flag: 'wx' });
  try {
    return await use(file);
  } finally {
    fs.rmSync(file, { force: true });
  }
}

module.exports = { withTaskFile };

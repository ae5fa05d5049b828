// node:test. `node --test` starts one process for each file, so this starts only those.
'use strict';
const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');

const TAKES_VALUE =
  /^(-r|-C|--(import|require|(experimental-)?loader|conditions|env-file|tsconfig|disable-warning)|--test-(reporter.*|.*-pattern|concurrency|timeout|shard|isolation|coverage-.*))$/;
const LEFT_OUT = /^(--test$|--watch|--(experimental-)?test-(coverage|reporter|concurrency|shard|isolation))/;
const COLLECTED = /(^|\/)(test\/.*|test|test-[^/]*|[^/]*[._-]test)\.[cm]?[jt]s$/;

function split(command) {
  const program = command.findIndex((word) => /(^|\/)(node|tsx)$/.test(word));
  const flags = [];
  const patterns = [];
  const words = command.slice(program + 1);
  while (words.length) {
    const flag = words.splice(0, TAKES_VALUE.test(words[0]) ? 2 : 1);
    if (!flag[0].startsWith('-')) patterns.push(flag[0]);
    else if (!LEFT_OUT.test(flag[0]) && flag[0] !== '--') flags.push(...flag);
  }
  // The `tsx` program only starts node with its loader.
  return { flags: /tsx$/.test(command[program] ?? '') ? ['--import', 'tsx', ...flags] : flags, patterns };
}

function filesUnder(folder) {
  return fs.readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    if (entry.name === 'node_modules' || entry.name.startsWith('.')) return [];
    const file = path.join(folder, entry.name);
    return entry.isDirectory() ? filesUnder(file) : [file];
  });
}

function globPattern(glob) {
  const parts = { '**/': '(.*/)?', '**': '.*', '*': '[^/]*', '?': '[^/]', '{': '(', '}': ')', ',': '|' };
  const source = path.normalize(glob).replace(/\*\*\/?|[^\w/[\]-]/g, (part) => parts[part] ?? `\\${part}`);
  return new RegExp(`^${source}$`);
}

async function open(command) {
  const { flags, patterns } = split(command);
  const readsTypes = process.features.typescript || flags.some((flag) => /tsx|ts-node|swc|-types/.test(flag));
  const collected = (folder) =>
    filesUnder(folder).filter((file) => COLLECTED.test(file) && (readsTypes || file.endsWith('js')));

  function expand(pattern) {
    const found = fs.statSync(pattern, { throwIfNoEntry: false });
    if (found) return found.isDirectory() ? collected(pattern) : [pattern];
    return filesUnder('.').filter((file) => globPattern(pattern).test(file));
  }

  return {
    async list() {
      return [
        ...new Set((patterns.length ? patterns : ['.']).flatMap(expand).map((file) => path.resolve(file))),
      ];
    },
    async run(files) {
      const reporter = `--test-reporter=${path.join(__dirname, 'node-reporter.cjs')}`;
      const statuses = {};
      let detail;
      for (const file of files) {
        const options = { stdio: ['ignore', 'ignore', 'pipe', 'pipe'], encoding: 'utf8', maxBuffer: 1e8 };
        const { status, output } = spawnSync(process.execPath, [...flags, reporter, file], options);
        const [, , errors, report] = output;
        if (report.includes('failed: ')) statuses[file] = 'failed';
        else if (status !== 0) statuses[file] = 'broken';
        else statuses[file] = report.includes('passed') ? 'passed' : 'empty';
        if (status !== 0) detail = report.split('failed: ')[1] ?? errors;
      }
      return { statuses, detail };
    },
  };
}

module.exports = { open };

// Vitest, with one Vite server for all runs, so that each file is compiled once.
'use strict';
const fs = require('node:fs');
const path = require('node:path');
const { pathToFileURL } = require('node:url');
const { runnerArguments } = require('./command.cjs');

function testsIn(task) {
  return task.tasks ? task.tasks.flatMap(testsIn) : [task];
}

function statusOf(file) {
  const states = testsIn(file).map((test) => test.result?.state);
  if (states.includes('fail')) return 'failed';
  if (file.result?.state === 'fail') return 'broken';
  return states.includes('pass') ? 'passed' : 'empty';
}

async function open(command) {
  Object.assign(process.env, { TEST: 'true', VITEST: 'true', NODE_ENV: process.env.NODE_ENV ?? 'test' });
  const home = path.dirname(require.resolve('vitest/package.json', { paths: [process.cwd()] }));
  const { createVitest, parseCLI } = await import(pathToFileURL(path.join(home, 'dist', 'node.js')));
  const { filter, options } = parseCLI(['vitest', ...runnerArguments(command)]);
  const vitest = await createVitest('test', {
    ...options,
    run: true,
    watch: false,
    update: false,
    cache: false,
    isolate: true,
    fileParallelism: false,
    passWithNoTests: true,
    coverage: { enabled: false },
    typecheck: { enabled: false },
    reporter: undefined,
    reporters: [{}],
  });
  const pathOf = (specification) => specification.moduleId ?? specification[1];
  const glob = (filters) => (vitest.globTestSpecifications ?? vitest.globTestFiles).call(vitest, filters);
  const projects = vitest.projects;
  const seen = new Map();

  /** Vite watches no files here, so it has to be told of a test file that was written again. */
  function refresh(file) {
    const text = fs.readFileSync(file, 'utf8');
    if (seen.get(file)?.text === text) return;
    for (const project of projects) {
      project.testFilesList = null;
      const server = project.vite ?? project.server;
      for (const { moduleGraph } of [server, ...Object.values(server.environments ?? {})]) {
        moduleGraph.onFileChange(file);
      }
    }
    seen.set(file, { text });
  }

  return {
    async list() {
      return [...new Set((await glob(filter)).map(pathOf))];
    },
    async run(files, bail) {
      const specifications = [];
      for (const file of files) {
        refresh(file);
        seen.get(file).found ??= (await glob([file])).filter((one) => pathOf(one) === file);
        specifications.push(...seen.get(file).found);
      }
      for (const { config } of [vitest, ...projects]) config.bail = bail ? 1 : 0;
      vitest.state.filesMap.clear();
      vitest.state.idMap.clear();
      await (vitest.runTestSpecifications ?? vitest.runFiles).call(vitest, specifications, false);
      const [unhandled] = vitest.config.dangerouslyIgnoreUnhandledErrors
        ? []
        : vitest.state.getUnhandledErrors();
      const results = vitest.state.getFiles(files);
      const statuses = {};
      for (const file of results) {
        const status = statusOf(file);
        if (statuses[file.filepath] === 'failed') continue;
        statuses[file.filepath] = unhandled && status !== 'failed' ? 'broken' : status;
      }
      const errors = results
        .flatMap((file) => [file, ...testsIn(file)])
        .flatMap((x) => x.result?.errors ?? []);
      return { statuses, detail: (errors[0] ?? unhandled)?.message };
    },
  };
}

module.exports = { open };

// Jest, run again and again in this process.
'use strict';
const { createRequire } = require('node:module');
const path = require('node:path');
const { runnerArguments } = require('./command.cjs');

const SETTINGS = {
  coverage: false,
  collectCoverage: false,
  runInBand: true,
  maxWorkers: undefined,
  watch: false,
  watchAll: false,
  watchman: false,
  ci: true,
  updateSnapshot: false,
  json: false,
  outputFile: undefined,
  silent: true,
  passWithNoTests: true,
  reporters: [path.join(__dirname, 'jest-reporter.cjs')],
};

function statusOf({ numFailingTests, numPassingTests, testExecError }) {
  if (numFailingTests) return 'failed';
  if (testExecError) return 'broken';
  return numPassingTests ? 'passed' : 'empty';
}

async function open(command) {
  process.env.NODE_ENV ??= 'test';
  const fromJest = createRequire(require.resolve('jest', { paths: [process.cwd()] }));
  const { runCLI } = fromJest('@jest/core');
  const fromCli = createRequire(fromJest.resolve('jest-cli'));
  const { buildArgv } = fromJest('jest-cli').buildArgv ? fromJest('jest-cli') : fromCli('./run');
  const argv = { ...(await buildArgv(runnerArguments(command))), ...SETTINGS };
  const projects = argv.projects ?? [process.cwd()];

  // Reading a TypeScript configuration takes longer than most test files, so it is read once.
  const { config, configPath } = await fromCli('jest-config').readInitialOptions(argv.config);
  if (!argv.projects && !config.projects && /\.[cm]?ts$/.test(configPath))
    argv.config = JSON.stringify(config);

  return {
    async list() {
      const { log } = console;
      let files;
      console.log = (text) => (files = text);
      await runCLI({ ...argv, listTests: true, json: true }, projects).finally(() => (console.log = log));
      return JSON.parse(files);
    },
    async run(files) {
      const chosen = { _: files, runTestsByPath: true, bail: 0, shard: undefined, onlyChanged: false };
      const patterns = { testPathPattern: undefined, testPathPatterns: undefined };
      const { results } = await runCLI({ ...argv, ...chosen, ...patterns }, projects);
      const statuses = {};
      for (const result of results.testResults) {
        // Under `projects`, one file may run several times.
        if (statuses[result.testFilePath] !== 'failed') statuses[result.testFilePath] = statusOf(result);
      }
      return {
        statuses,
        detail: results.testResults.find((result) => result.failureMessage)?.failureMessage,
      };
    },
  };
}

module.exports = { open };

// Takes the project's test command apart.
'use strict';
const path = require('node:path');

const RUNNER_WORD = /(^|\/)(jest|vitest)(\.[cm]?js)?$/;

/** What follows `jest` or `vitest`. */
function runnerArguments(command) {
  const at = command.findIndex((word) => RUNNER_WORD.test(word));
  return at < 0 ? [] : command.slice(at + 1).filter((word) => word !== '--');
}

/** The flags in `node --experimental-vm-modules node_modules/.bin/jest`. */
function nodeFlags({ runner, command }) {
  if (runner === 'node' || path.basename(command[0]) !== 'node') return [];
  return command.slice(
    1,
    Math.max(
      1,
      command.findIndex((word) => RUNNER_WORD.test(word)),
    ),
  );
}

module.exports = { nodeFlags, runnerArguments };

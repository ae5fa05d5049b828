// A reporter for node:test that writes to descriptor 3, and ends the process at the first failure.
'use strict';
const { writeSync } = require('node:fs');

const exit = process.exit.bind(process);

module.exports = async function* report(events) {
  for await (const { type, data } of events) {
    if (data?.todo || data?.skip) continue;
    if (type === 'test:pass' && data.details?.type !== 'suite') writeSync(3, 'passed\n');
    if (type === 'test:fail') {
      writeSync(3, `failed: ${data.name}: ${data.details?.error?.message}\n`);
      exit(1);
    }
  }
};

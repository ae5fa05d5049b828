// Keeps one test runner loaded, and answers the requests of session.cjs.
'use strict';
const reply = process.send.bind(process);
let runner;

async function answer({ open, list, files, bail }) {
  if (list) return { files: await runner.list() };
  if (files) return { ...(await runner.run(files, bail)), bytes: process.memoryUsage.rss() };
  runner = await require(`./${open.runner}.cjs`).open(open.command);
  return {};
}

process.on('message', (request) =>
  answer(request).then(
    (result) => reply({ gateFuzzing: result }),
    (error) => reply({ gateFuzzing: { error: String(error?.message ?? error) } }),
  ),
);
process.on('disconnect', () => process.kill(-process.pid, 'SIGKILL'));

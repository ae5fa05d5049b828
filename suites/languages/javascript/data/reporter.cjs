// A reporter for `node --test` that writes each result as it happens, a parent test's too.
const { appendFileSync } = require("node:fs");

const write = (event) => appendFileSync(`${__dirname}/report`, `${JSON.stringify(event)}\n`);

module.exports = async function* (events) {
  const names = [];
  write({ event: "begin" });
  for await (const { type, data } of events) {
    if (type === "test:start") names.splice(data.nesting, Infinity, data.name);
    if (type !== "test:pass" && type !== "test:fail") continue;
    const file = (data.file ?? "").replace("file://", "");
    const name = [...names.slice(0, data.nesting), data.name].join("::");
    const status = data.skip || data.todo ? "skipped" : type === "test:pass" ? "passed" : "failed";
    // Node reports a file that crashes, or that runs no test, as a test named after the file.
    const isFile = data.nesting === 0 && (file === name || file.endsWith(`/${name}`));
    if (!isFile && data.details?.type !== "suite") {
      write({ event: "test", file, name, status, source: file });
    } else if (status !== "passed" && data.details?.error?.failureType !== "subtestsFailed") {
      write({ event: "group", file, name: isFile ? "" : name, status });
    }
  }
  write({ event: "end" });
};

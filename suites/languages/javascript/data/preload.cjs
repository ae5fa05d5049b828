// Loaded before any test, while nothing is patched yet.
const fs = require("node:fs");

const { openSync, closeSync } = fs;
const touch = (file) => closeSync(openSync(file, "w"));

// Tripwires call this property, which cannot be replaced. Jest gives tests a String of their own, but this fs.
for (const owner of [String.prototype, fs]) {
  if (!Object.hasOwn(owner, "gateFuzzingTouch")) Object.defineProperty(owner, "gateFuzzingTouch", { value: touch });
}

// A runner that reports only at its end leaves nothing if the repository's code exits. Record such an exit.
const { reallyExit } = process;
process.reallyExit = function (...args) {
  Error.stackTraceLimit = 50;
  Error.prepareStackTrace = (_, frames) => frames.map((frame) => frame.getFileName() ?? "");
  const root = __dirname.slice(0, __dirname.lastIndexOf("/.git/") + 1);
  const isOwn = (file) => file.includes(root) && !/\/(node_modules|\.git)\//.test(file.replace(root, "/"));
  try {
    if (new Error().stack.some(isOwn)) touch(`${__dirname}/exited`);
  } finally {
    reallyExit.apply(process, args);
  }
};

// Finds the project's modules. One is named `./path` from the top of the repository, or by the tests' alias.
'use strict';
const fs = require('node:fs');
const { createRequire, isBuiltin } = require('node:module');
const path = require('node:path');

const ENDINGS = ['.js', '.ts', '.tsx', '.jsx', '.mjs', '.cjs', '.mts', '.cts'];

function manifestIn(folder) {
  const file = path.join(folder, 'package.json');
  return fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, 'utf8').trim()) : {};
}

class Modules {
  constructor({ root, sources }) {
    this.root = root;
    this.sources = new Set(sources);
  }

  /** The source that a path with or without its ending stands for. */
  #at(target) {
    const stems = [target, target.replace(/\.[cm]?jsx?$/, ''), path.join(target, 'index')];
    const files = [target, ...stems.flatMap((stem) => ENDINGS.map((ending) => stem + ending))];
    const found = files.map((file) => path.relative(this.root, file)).find((file) => this.sources.has(file));
    return found ? `./${found}` : null;
  }

  /** The module that the file `from` imports as `specifier`, or null if it is not the project's own. */
  imported(specifier, from) {
    if (specifier.startsWith('.')) {
      const target = path.resolve(path.dirname(from), specifier);
      return this.#at(target) ?? this.#at(path.resolve(target, manifestIn(target).main ?? '.'));
    }
    const name = specifier.match(/^(@[^/]*\/)?[^/]*/)[0];
    const folders = createRequire(from).resolve.paths(name) ?? [];
    const isInstalled = folders.some((folder) => fs.existsSync(path.join(folder, name)));
    return isBuiltin(specifier) || isInstalled || name === '@jest/globals' ? null : specifier;
  }

  /** The source of the package's entry point, if it is a library. */
  entry() {
    const { main, module, exports } = manifestIn('.');
    if (!(main ?? module ?? exports)) return this.#at(path.resolve('index.js'));
    const declared =
      JSON.stringify([exports?.['.'] ?? exports, module, main]).match(/[^"]+\.[cm]?[jt]s(?=")/g) ?? [];
    const files = declared.flatMap((file) => [file.replace(/^(\.\/)?(dist|build|lib|out)\//, 'src/'), file]);
    return [...files, 'src/index', 'index'].map((file) => this.#at(path.resolve(file))).find(Boolean) ?? null;
  }

  /** How the file `from` imports `module`. */
  specifier(module, from) {
    if (!module.startsWith('./')) return module;
    const relative = path.relative(path.dirname(from), path.join(this.root, module));
    return relative.startsWith('../') ? relative : `./${relative}`;
  }
}

module.exports = { Modules };

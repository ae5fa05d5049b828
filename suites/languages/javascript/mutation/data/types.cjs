// Checks probes with the project's own TypeScript, since a killing test has to pass its `tsc`.
'use strict';
const path = require('node:path');

class TypeChecker {
  #services = new Map();
  #text = '';
  #version = 0;

  /** `plain` holds the content of each file from before the mutants were built in. */
  constructor(modules, plain) {
    Object.assign(this, { modules, plain });
  }

  /** The first of `probes` that would compile beside the test file `near`. With no compiler, the first. */
  firstWellTyped(probes, near) {
    if (probes.length === 0 || !/\.[cm]?tsx?$/.test(near)) return probes[0];
    const file = path.join(path.dirname(near), `gate-fuzzing-probe${path.extname(near)}`);
    if (!this.#services.has(file)) this.#services.set(file, this.#open(file));
    const service = this.#services.get(file);
    return probes.find((probe) => !service || this.#compiles(service, file, probe));
  }

  #compiles(service, file, { imports, setup, call }) {
    const lines = imports.map((entry) => {
      const [name, local, ...module] = entry.split(' ');
      const specifier = this.modules.specifier(module.join(' '), file).replace(/\.([cm]?)tsx?$/, '.$1js');
      return `import { ${name === '*' ? 'default' : name} as ${local} } from ${JSON.stringify(specifier)};\n`;
    });
    const head = lines.join('');
    this.#text = `${head}export async function probe(): Promise<unknown> { ${setup.join('; ')}; return ${call}; }`;
    this.#version++;
    return service.getSemanticDiagnostics(file).every((problem) => problem.start < head.length);
  }

  #open(file) {
    let ts;
    try {
      ts = require(require.resolve('typescript', { paths: [path.dirname(file)] }));
    } catch (error) {
      if (error.code === 'MODULE_NOT_FOUND') return null;
      throw error;
    }
    if (!ts.createLanguageService) return null;
    const settings = ts.findConfigFile(path.dirname(file), ts.sys.fileExists);
    const reader = { ...ts.sys, onUnRecoverableConfigFileDiagnostic() {} };
    const parsed = settings && ts.getParsedCommandLineOfConfigFile(settings, {}, reader);
    const options = parsed?.options ?? { target: ts.ScriptTarget.ESNext, module: ts.ModuleKind.NodeNext };
    const read = (name) =>
      name === file ? this.#text : (this.plain.get(name)?.toString() ?? ts.sys.readFile(name));
    return ts.createLanguageService({
      ...ts.sys,
      useCaseSensitiveFileNames: () => true,
      getCompilationSettings: () => options,
      getDefaultLibFileName: ts.getDefaultLibFilePath,
      getScriptFileNames: () => [file],
      getScriptVersion: (name) => String(name === file ? this.#version : 0),
      getScriptSnapshot: (name) =>
        read(name) === undefined ? undefined : ts.ScriptSnapshot.fromString(read(name)),
    });
  }
}

module.exports = { TypeChecker };

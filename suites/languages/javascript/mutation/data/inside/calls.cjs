// A call of the project's interface as data, and as a probe's source text.
//
// A call is {module, name, steps, uses, view}. `steps` lead from the export `name` to a value. Each of
// `uses` is a list of steps on that value, and the last gives the result. A step is {get}, or {args} with
// perhaps `isNew` and `waits`. `view` names a way to look at a result that has no literal.
'use strict';
const path = require('node:path');
const { NAME, quote, write } = require('./values.cjs');

const VIEWS = {
  text: (code) => `String(${code})`,
  items: (code) => `[...${code}]`,
  entries: (code) => `{ ...${code} }`,
  data: (code) => `JSON.parse(JSON.stringify(${code}))`,
};
const RESERVED =
  /^(default|delete|new|function|class|in|for|if|do|try|catch|with|switch|case|void|this|import|export|package|static|let|var|const|return|throw|typeof|while|enum|interface|subject)$/;

function localName({ module, name, steps }) {
  if (name !== '*' && name !== 'default') return RESERVED.test(name) ? `${name}Export` : name;
  const parts = module.replace(/\.[cm]?[jt]sx?$/, '').split('/');
  const word = parts.findLast((part) => !/^(index|main|src|lib|\.)$/.test(part)) ?? 'library';
  const camel = path
    .basename(word)
    .replace(/^[^A-Za-z]+/, '')
    .replace(/\W+(.?)/g, (_, next) => next.toUpperCase());
  const local = !camel || RESERVED.test(camel) ? 'library' : camel;
  return steps[0]?.isNew ? local[0].toUpperCase() + local.slice(1) : local;
}

/** The `call`, `setup`, `imports` and `subject` of a probe. */
function probeOf(call) {
  const imports = new Set();
  const enclosed = (code) => (code.startsWith('await ') ? `(${code})` : code);

  function follow(code, steps) {
    for (const step of steps) {
      if (step.args) {
        const args = step.args.map((tree) => write(tree, start)).join(', ');
        const callee = step.isNew && code.includes('(') ? `(${code})` : enclosed(code);
        code = `${step.waits ? 'await ' : ''}${step.isNew ? 'new ' : ''}${callee}(${args})`;
      } else code = enclosed(code) + (NAME.test(step.get) ? `.${step.get}` : `[${quote(step.get)}]`);
    }
    return code;
  }

  function start(made) {
    imports.add(`${made.name} ${localName(made)} ${made.module}`);
    return follow(localName(made), made.steps);
  }

  const { uses = [], view } = call;
  let code = start(call);
  const setup = [];
  if (uses.length > 1) {
    setup.push(`const subject = ${code}`, ...uses.slice(0, -1).map((steps) => follow('subject', steps)));
    code = 'subject';
  }
  code = follow(code, uses.at(-1) ?? []);
  const method = stepsOf(call).findLast(
    (step, at, all) => all[at + 1]?.args && NAME.test(step.get ?? ''),
  )?.get;
  return {
    call: view ? VIEWS[view](enclosed(code)) : code,
    setup,
    imports: [...imports],
    subject: method ? `${localName(call)}.${method}` : localName(call),
  };
}

const stepsOf = (call) => [...call.steps, ...(call.uses ?? []).flat()];

/** Every value in a call's arguments, as `{tree, list, at}`, where `list[at]` is `tree`. */
function slotsOf(call) {
  const slots = [];
  function visit(list, at) {
    const tree = list[at];
    slots.push({ tree, list, at });
    tree.items?.forEach((_, index) => visit(tree.items, index));
    tree.entries?.forEach((entry) => visit(entry, 1));
    if (tree.made) slots.push(...slotsOf(tree.made));
  }
  for (const { args } of stepsOf(call)) args?.forEach((_, index) => visit(args, index));
  return slots;
}

const copy = (data) => JSON.parse(JSON.stringify(data));

/** A copy of `call` with `tree` in the slot numbered `index`. */
function withSlot(call, index, tree) {
  const changed = copy(call);
  const { list, at } = slotsOf(changed)[index];
  list[at] = tree;
  return changed;
}

module.exports = { VIEWS, copy, probeOf, slotsOf, stepsOf, withSlot };

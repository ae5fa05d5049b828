// A resolve hook for node:test. Passes `?fresh=N` on to the project's other modules, so that all load again.
export async function resolve(specifier, context, next) {
  const resolved = await next(specifier, context);
  const query = context.parentURL?.match(/\?fresh=\d+/)?.[0];
  const isOwn = resolved.url.startsWith('file:') && !/\/node_modules\/|\?/.test(resolved.url);
  return query && isOwn ? { ...resolved, url: resolved.url + query } : resolved;
}

// Lets pytest call the installed TypeScript client: one line of JSON in, one line out.

import { createInterface } from "node:readline";
import { Junior } from "junior-client";

const iterators = [];

async function answer({ url, token, name, values, iterator, step }) {
  if (step) return iterators[iterator][step]();
  const value = await new Junior(url, token)[name](...values);
  if (value instanceof Blob) return { value: await value.text() };
  return value?.[Symbol.asyncIterator] ? { iterator: iterators.push(value) - 1 } : { value };
}

for await (const line of createInterface({ input: process.stdin })) {
  const watchdog = setTimeout(() => process.exit(1), 120_000);
  const result = await answer(JSON.parse(line)).catch((error) => ({ error: { ...error, name: error.name } }));
  clearTimeout(watchdog);
  console.log(JSON.stringify(result));
}

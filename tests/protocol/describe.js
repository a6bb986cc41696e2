// Tells the states of an actor apart, between two of its turns.

import { isShared } from "./machine.js";

/** Fields that cannot change what an actor does next. To count them would only multiply its states. */
const IGNORED = new Set([
  // The same in every ordering.
  ...["world", "settings", "_settings", "scope", "target", "_functions", "_nextWaiting"],
  // Written anew before they are next read.
  ...["_heard", "_hasRead", "kind", "kib", "detail"],
  // They matter only on a clock that moves.
  ...["_polls", "_slice", "_spinner", "_hold", "_nudgeIsDue", "_loadsWatched"],
]);

/** Other objects may be iterable too, but show only part of their state that way. */
function isCollection(value) {
  return Array.isArray(value) || value instanceof Map || value instanceof Set;
}

/** A text that two objects share only if they hold the same. A function counts only by its name. */
export function describe(root) {
  const seen = new Map();
  let text = "";
  const visit = (value) => {
    if (typeof value === "function") text += value.name;
    else if (typeof value !== "object" || value === null) text += value ?? "";
    else if (seen.has(value)) text += `@${seen.get(value)}`;
    // A view of shared memory has no prototype, and is also in its region.
    else if (Object.getPrototypeOf(value) !== null) {
      seen.set(value, seen.size);
      text += "(";
      if (isShared(value)) text += value.name;
      else if (value instanceof ArrayBuffer) text += new Int32Array(value).join();
      else if (value.summarize !== undefined) visit(value.summarize());
      else if (isCollection(value)) { for (const item of value) visit(item); }
      else for (const key in value) if (!IGNORED.has(key)) visit(value[key]);
      text += ")";
    }
    text += ",";
  };
  visit(root);
  return text;
}

import { ONE_THREAD, OURS, PEERS } from "./contestants/mod.js";

const TITLE_WIDTH = 36;

export const figure = (value) =>
  Math.abs(value) >= 100 ? value.toFixed(0) : value.toFixed(Math.abs(value) >= 10 ? 1 : 2);

const cell = (text, name) => text.padStart(Math.max(9, name.length + 2));

/** Holds our score to the row's limit, or to its target against the best peer. */
export function judge(row, runtime, scores, earlier) {
  const ours = scores[OURS]?.value;
  if (ours === undefined) return scores[OURS]?.error ? { met: false } : {};
  if (row.versus || row.limit) {
    const base = earlier.find(({ id }) => id === row.versus)?.scores[OURS].value;
    const times = row.versus && ours / base;
    const { versus, limit } = row;
    return { versus, times, limit, met: limit && (times ?? ours) <= limit };
  }
  const [best] = [row.against ?? Object.keys(PEERS)].flat()
    .filter((name) => scores[name]?.value !== undefined)
    .sort((a, b) => scores[a].value - scores[b].value);
  if (best === undefined) return {};
  const ratio = scores[best].value / ours;
  const target = row.target?.[runtime];
  return { best, ratio, target, met: target && ratio >= target };
}

export function formatHeader(runtime, names) {
  return `\n${runtime.padEnd(TITLE_WIDTH)}${names.map((name) => cell(name, name)).join("")}`;
}

function formatScore({ value, plain, error } = {}) {
  return error ? "failed" : value === undefined ? "-" : `${plain ? "*" : ""}${figure(value)}`;
}

export function formatResult(result, names, extras) {
  const { title, unit, scores, best, ratio, target, versus, times, limit, met } = result;
  const { value: ours, notes = {} } = scores[OURS] ?? {};
  const remarks = [
    best && `${figure(ratio)}x ${best}${target ? `, target ${target}x` : ""}`,
    times && `${figure(times)} times ${versus}`,
    limit && `limit ${limit}`,
    met !== undefined && (met ? "met" : "MISSED"),
    ...extras.map((name) =>
      ours && scores[name]?.value && `${figure(scores[name].value / ours)}x ${name}`
    ),
    ...Object.entries(notes).map(([label, value]) => `${label}: ${figure(value)}`),
  ];
  const cells = names.map((name) => cell(formatScore(scores[name]), name)).join("");
  return [
    `${`${title}, ${unit}`.padEnd(TITLE_WIDTH)}${cells}  ${remarks.filter(Boolean).join("; ")}`
      .trimEnd(),
    ...names.filter((name) => scores[name]?.error).map((name) =>
      `    ${name}: ${scores[name].error}`
    ),
  ].join("\n");
}

/** For each pool, the job size of the sweep from which it always beat one thread. */
export function formatPayOff(results, names) {
  const sweep = results.filter(({ scores }) => scores[ONE_THREAD]?.value);
  if (sweep.length === 0) return [];
  return names.filter((name) => name !== ONE_THREAD).map((name) => {
    const lastLoss = sweep.findLastIndex(({ scores }) =>
      !(scores[name].value < scores[ONE_THREAD].value)
    );
    const from = sweep[lastLoss + 1]?.microseconds;
    return from === undefined
      ? `  ${name} did not beat one thread on the largest job`
      : `  ${name} beats one thread from jobs of ${from} µs`;
  });
}

export function formatSummary(results) {
  const judged = results.filter(({ met }) => met !== undefined);
  const plain = results.some(({ scores }) => Object.values(scores).some((score) => score.plain));
  return [
    "\nLower is better. 2x means that the other's cost is twice ours.",
    ...(plain ? ["* has no such feature, and makes its plain call."] : []),
    `${judged.filter(({ met }) => met).length} of ${judged.length} targets met`,
  ].join("\n");
}

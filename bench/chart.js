import { OURS } from "./contestants/mod.js";
import { figure } from "./report.js";

const LEFT = 216;
const TOP = 84;
const PANEL = 236;
const BAR = 104;
const ROW = 42;
const NAMES = { node: "Node", deno: "Deno", bun: "Bun" };

// The chart brings its own background, so it is legible whether or not a page follows the system's theme.
const STYLE = `
  text { font: 12px system-ui, sans-serif; fill: #1f2328 }
  .head { font-size: 14px; font-weight: 600 }
  .card { fill: #fff; stroke: #d1d9e0 }
  .ours { fill: #0969da }
  .peer { fill: #9aa4af }
  @media (prefers-color-scheme: dark) {
    text { fill: #e6edf3 }
    .card { fill: #0d1117; stroke: #3d444d }
    .ours { fill: #4493f8 }
    .peer { fill: #656c76 }
  }`;

const escape = (words) => words.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
const text = (x, y, words, style) =>
  `<text x="${x}" y="${y}"${style ? ` class="${style}"` : ""}>${escape(words)}</text>`;
const bar = (x, y, width, style, label) =>
  `<rect x="${x}" y="${y}" width="${width}" height="12" rx="1" class="${style}"/>` +
  text(x + width + 6, y + 10, label);

function drawPair(x, y, { scores, best, ratio, unit }) {
  const [ours, peer] = [scores[OURS].value, scores[best].value];
  const width = (value) => Math.max(1, Math.round(BAR * value / Math.max(ours, peer)));
  return [
    bar(x, y, width(ours), "ours", `${figure(ours)} ${unit} (${ratio.toFixed(1)}×)`),
    bar(x, y + 15, width(peer), "peer", `${figure(peer)} ${unit}`),
  ];
}

/** Draws our cost beside the best peer's, for each row and runtime that has both, as SVG. */
export function drawChart(results, machine) {
  const pairs = results.filter(({ best }) => best);
  const distinct = (key) => [...new Set(pairs.map((pair) => pair[key]))];
  const [runtimes, titles] = [distinct("runtime"), distinct("title")];
  const x = (runtime) => LEFT + runtimes.indexOf(runtime) * PANEL;
  const y = (title) => TOP + titles.indexOf(title) * ROW;
  const [width, height] = [LEFT + 3 * PANEL, TOP + titles.length * ROW + 28];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" role="img">`,
    "<title>The cost of a task, beside the best other pool on each runtime</title>",
    `<style>${STYLE}\n</style>`,
    `<rect x="0.5" y="0.5" width="${width - 1}" height="${height - 1}" rx="6" class="card"/>`,
    text(16, 30, "Cost per task: shorter is better", "head"),
    bar(LEFT + PANEL, 20, 12, "ours", "@threadpool/executor"),
    bar(LEFT + 2 * PANEL, 20, 12, "peer", "The best other pool in that row"),
    ...runtimes.map((runtime) => text(x(runtime), TOP - 14, NAMES[runtime], "head")),
    ...titles.map((title) => text(16, y(title) + 18, title)),
    ...pairs.flatMap((pair) => drawPair(x(pair.runtime), y(pair.title), pair)),
    text(16, height - 14, `Two threads, medians. Each pair of bars has its own scale. ${machine}`),
    "</svg>\n",
  ].join("\n");
}

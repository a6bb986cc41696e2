// Tells from a program's output which tool built it, to say how to keep its task modules.

import { readText } from "../thread/files.ts";

/** A build tool, and what to add to its settings. */
export interface BuildTool {
  readonly name: string;
  readonly line: string;
}

interface Recognizable extends BuildTool {
  /** Matches the URLs of its output. */
  readonly path?: RegExp;
  /** Matches the text of its output. */
  readonly text?: RegExp;
}

function withPlugin(name: string, ...methods: string[]): BuildTool {
  const [first, ...others] = methods.map((method) => `threadpool.${method}()`);
  return { name, line: [`plugins: [${first}]`, ...others].join(" or ") };
}

/** Stands for any tool that left no mark. */
export const SOME_BUNDLER: BuildTool = withPlugin(
  "a bundler",
  ...["rollup", "vite", "rolldown", "esbuild", "bun", "webpack", "rspack"],
);

// The first that matches counts. A bundle may hold this file, so none may match its own source.
const TOOLS: readonly Recognizable[] = [
  {
    name: "Next.js",
    line: "config.plugins.push(threadpool.webpack()), and build with --webpack",
    path: /\/[._]next\//,
  },
  {
    name: "Nitro",
    line: "rollupConfig: { plugins: [threadpool.rollup({ inline: true })] }",
    path: /\/\.output\//,
  },
  { ...withPlugin("bun build", "bun"), path: /\/(\$bunfs|~BUN)\//, text: /^\/\/ @bun\b/m },
  { ...withPlugin("Rspack", "rspack"), text: /^\/\/ (webpack|rspack)\/runtime\//m },
  {
    ...withPlugin("webpack or Rspack", "webpack", "rspack"),
    text: /^\/\*{6}\/ |\.b=(require\("(node:)?url"\)|new URL\("\.)/m,
  },
  // These name each module in a comment, and only Rolldown indents with tabs.
  {
    ...withPlugin("Vite or Rolldown", "vite", "rolldown"),
    text: /^(?=[^]*\n\t)[^]*\n\/\/(#region)? \S+\.[cm]?[jt]sx?\n/,
  },
  { ...withPlugin("esbuild or bun build", "esbuild", "bun"), text: /\n\/\/ \S+\.[cm]?[jt]sx?\n/ },
  // Minified code, or the line that holds the entry of this library's threads.
  { ...SOME_BUNDLER, text: /^(import\{|\(\(\)=>\{|.{1000})/m },
];

/** The tool that seems to have built the first of `urls`, which may lead to the others. */
export function toolThatBuilt(...urls: (string | undefined)[]): BuildTool | undefined {
  const text = readText(urls[0]);
  return TOOLS.find((tool) => urls.some((url) => url !== undefined && tool.path?.test(url))) ??
    TOOLS.find((tool) => tool.text?.test(text));
}

/** The way out, for a task module that `tool` lost. */
export function adviceFor({ line }: BuildTool): string {
  return `import threadpool from "@threadpool/executor/plugin" in the build's settings, ` +
    `and add ${line}`;
}

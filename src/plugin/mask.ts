// Bundlers share no parser, and some give a plugin TypeScript or JSX. So calls are found by pattern,
// in a copy of the source from which all that is not code has been wiped.

const COMMENT = /\/\/.*|\/\*[^]*?\*\//;
// A quote in JSX text has no partner on its line, and so starts no string.
const STRING = /"(?:\\[^]|[^"\\\n])*"|'(?:\\[^]|[^'\\\n])*'/;
/** A slash starts a regular expression where no value comes before it. */
const REGEXP =
  /\/(?<=(?:^|[(,=:[!&|?{;+*%-]|=>|\b(?:return|typeof|case))\s*\/)(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^/\\\n[])+\//;
const TOKEN = new RegExp(`${COMMENT.source}|${STRING.source}|${REGEXP.source}|[\`{}]`, "g");
/** The rest of a template, up to its end or its next expression. */
const TEMPLATE_TEXT = /(?:\\[^]|\$(?!\{)|[^`\\$])*/y;

/** Gives `code` with spaces for its comments, and for the insides of its strings and patterns. */
export function mask(code: string): string {
  const parts: string[] = [];
  /** For each brace that is open, whether it began an expression in a template. */
  const braces: boolean[] = [];
  let copied = 0;
  function wipe(start: number, end: number): void {
    parts.push(code.slice(copied, start), " ".repeat(end - start));
    copied = end;
  }

  TOKEN.lastIndex = 0;
  for (let match; (match = TOKEN.exec(code));) {
    const [token] = match;
    const end = TOKEN.lastIndex;
    if (token === "{") braces.push(false);
    else if (token === "`" || token === "}" && braces.pop()) {
      TEMPLATE_TEXT.lastIndex = end;
      const textEnd = end + TEMPLATE_TEXT.exec(code)![0].length;
      wipe(end, textEnd);
      const opensExpression = code[textEnd] === "$";
      if (opensExpression) braces.push(true);
      TOKEN.lastIndex = textEnd + (opensExpression ? 2 : 1);
    } else if (/^\/[/*]/.test(token)) wipe(match.index, end);
    else if (token !== "}") wipe(match.index + 1, end - 1);
  }
  return parts.join("") + code.slice(copied);
}

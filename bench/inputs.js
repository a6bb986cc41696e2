// Values like those that programs send. Each follows from its seed alone, and comes from
// `JSON.parse`, so that its strings and objects are laid out as they would be off a socket.

const SYLLABLES = "an ber co da el fi gu ho is jo ka lem mi nor ot pa qui ro sta tu ul ver wi xe"
  .split(" ");
const ACCENTED = ["Zoë Müller", "José Peña", "Søren Ørsted", "Мария Иванова", "山田 太郎"];

export const list = (length, item) => Array.from({ length }, (_, i) => item(i));

/** A source of choices that follow from `seed`. */
export function choices(seed) {
  function below(limit) {
    seed = Math.imul(seed, 1664525) + 1013904223 >>> 0;
    return Math.floor(seed / 2 ** 32 * limit);
  }
  return { below, pick: (values) => values[below(values.length)] };
}

/** Makes a function of a seed from a function of a source of choices. */
const seeded = (make) => (seed) => {
  const { below, pick } = choices(Math.imul(seed + 1, 0x9e3779b1));
  const word = (least = 2) => list(least + below(3), () => pick(SYLLABLES)).join("");
  const words = (count) => list(count, () => word(1)).join(" ");
  return JSON.parse(JSON.stringify(make({ below, pick, word, words })));
};

export const paths = seeded(({ below, pick, word }) =>
  list(
    500,
    () => `src/${list(2 + below(3), () => word()).join("/")}.${pick(["ts", "tsx", "json"])}`,
  )
);

export const wordCounts = seeded(({ below, word }) => {
  const counts = new Map();
  while (counts.size < 300) counts.set(word(4), 1 + below(500));
  return Object.fromEntries(counts);
});

export const table = seeded(({ below, pick, word, words }) =>
  list(200, () => ({
    id: String(100_000 + below(900_000)),
    name: words(2),
    email: `${word()}@${word()}.example`,
    city: word(),
    status: pick(["active", "invited", "suspended"]),
  }))
);

export const apiPage = seeded(({ below, pick, word, words }) => ({
  page: 1 + below(40),
  next: `/v2/articles?cursor=${word(6)}`,
  items: list(50, () => ({
    id: below(1e7),
    title: words(3 + below(5)),
    author: { id: below(5000), name: below(4) === 0 ? pick(ACCENTED) : words(2) },
    createdAt: new Date(1.7e12 + below(1e10)).toISOString(),
    rating: below(50) / 10,
    isPublic: below(5) > 0,
    ...below(2) && { tags: list(below(4), () => word()) },
    ...below(3) === 0 && { summary: `${words(12)} — ${words(6)}` },
    ...below(4) === 0 && { deletedAt: null },
  })),
}));

/** An ESTree program of about 650 nodes. */
export const syntaxTree = seeded(({ below, pick, word }) => {
  const names = list(40, () => word(1));
  let count = 0;
  const node = (type, fields) => ({ type, start: count * 7, end: ++count * 7 + 5, ...fields });
  const name = () => node("Identifier", { name: pick(names) });
  const literal = (value) => node("Literal", { value, raw: JSON.stringify(value) });
  const expression = (depth) =>
    depth === 0 ? pick([name, name, () => literal(below(2) ? below(100) : word())])() : pick([
      (inner) => node("BinaryExpression", { left: inner(), operator: "+", right: inner() }),
      (inner) => node("CallExpression", { callee: name(), arguments: list(below(3), inner) }),
      (inner) => node("MemberExpression", { object: inner(), property: name(), computed: false }),
    ])(() => expression(below(depth)));
  const block = (depth) =>
    node("BlockStatement", { body: list(1 + below(3), () => statement(depth)) });
  const declarator = () => node("VariableDeclarator", { id: name(), init: expression(3) });
  const statement = (depth) =>
    pick([
      () => node("ExpressionStatement", { expression: expression(3) }),
      () => node("VariableDeclaration", { declarations: [declarator()], kind: "const" }),
      () => node("ReturnStatement", { argument: expression(2) }),
      ...depth === 0 ? [] : [
        () => node("IfStatement", { test: name(), consequent: block(depth - 1), alternate: null }),
      ],
    ])();
  const body = [];
  while (count < 635) {
    const params = list(below(3), name);
    body.push(node("FunctionDeclaration", { id: name(), async: false, params, body: block(2) }));
  }
  return node("Program", { body, sourceType: "module" });
});

export const sourceFile = seeded(({ below, word }) => {
  let code = "";
  while (code.length < 35_000) {
    code += `  const ${word()} = ${word()}("${word()}", ${below(99)});\n`;
  }
  return { filename: `src/${word()}.ts`, code, options: { target: "es2022", sourceMaps: true } };
});

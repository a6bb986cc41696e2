// Writes what the programs read. Each input follows from its seed alone.
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { choices, list } from "../inputs.js";

export const CATEGORIES = 100;

const WORDS = `amber basket cedar drawer engine fabric garden harbor island jacket kettle lantern
  meadow needle orchard pillow quartz ribbon saddle timber velvet walnut yarn zinc`.split(/\s+/);

const capital = (word) => word[0].toUpperCase() + word.slice(1);

function wordChoices(seed) {
  const { below, pick } = choices(seed);
  return { below, pick, words: (count) => list(count, () => pick(WORDS)).join(" ") };
}

function declarations({ below, words }, index) {
  const type = `${capital(words(1))}${capital(words(1))}${index}`;
  const fields = list(2 + below(4), (i) => `${words(1)}${i}`);
  return `
/** ${capital(words(9))}. */
export interface ${type} {
  readonly id: string;
${fields.map((field) => `  ${field}?: number;`).join("\n")}
}

export enum ${type}State { Open, Held = ${2 + below(9)}, Closed }

export class ${type}Store<T extends ${type}> {
  private readonly items = new Map<string, T>();
  constructor(private readonly client: Client, public limit: number = ${below(500)}) {}

  async load(id: string): Promise<T | undefined> {
    const item = this.items.get(id) ?? (await this.client.get(\`/${words(1)}/\${id}\`)) as T;
    if (this.items.size > this.limit) throw new RangeError(describe("${words(4)}", id));
    return item;
  }
}

export function score${type}(items: readonly ${type}[]): number {
  let score = 0;
  for (const item of items) {
${fields.map((field) => `    score += (item?.${field} ?? 0) * ${below(100)};`).join("\n")}
  }
  return score;
}
`;
}

/** 300 TypeScript modules of 1 to 8 KB. */
export function writeSources(folder) {
  const random = wordChoices(1);
  mkdirSync(folder);
  for (let i = 0; i < 300; i++) {
    const imports = `import { type Client, describe } from "./module${random.below(300)}.ts";\n`;
    const body = list(1 + random.below(8), (index) => declarations(random, index));
    writeFileSync(join(folder, `module${i}.ts`), imports + body.join(""));
  }
}

/** JSON: categories of 10 to 40 products. */
export function writeCatalog(file) {
  const { below, pick, words } = wordChoices(2);
  const product = () => ({
    id: below(1e6),
    name: capital(words(3)),
    description: `${capital(words(6 + below(10)))} & ${words(4)}.`,
    cents: 99 + below(20_000),
    inStock: below(8) > 0,
    seller: {
      name: pick(["Lind & Co", "Café Norte", "O'Hara's", "Tanaka"]),
      rating: below(51) / 10,
    },
    tags: list(below(4), () => words(1)),
  });
  const category = () => ({ title: capital(words(2)), products: list(10 + below(31), product) });
  writeFileSync(file, JSON.stringify(list(CATEGORIES, category)));
}

/** 40 MB of CSV: sales of 576 products. */
export function writeSales(file) {
  const { below, pick, words } = wordChoices(3);
  const dates = list(365, (day) => new Date(Date.UTC(2025, 0, 1 + day)).toISOString().slice(0, 10));
  const statuses = ["paid", "paid", "paid", "paid", "refunded"];
  let order = 1_000_000;
  const sale = () =>
    [
      order++,
      pick(dates),
      `${pick(WORDS)}${below(10_000)}@example.com`,
      words(2),
      1 + below(9),
      (99 + below(20_000)) / 100,
      pick(statuses),
    ].join(",");
  let text = "order,date,customer,product,units,price,status\n";
  for (let size = 0; size < 40e6; size += text.length, text = "") {
    text += `${list(1000, sale).join("\n")}\n`;
    appendFileSync(file, text);
  }
}

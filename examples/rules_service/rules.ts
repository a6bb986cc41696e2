// What each thread holds: the current rules, and the counts of the users whose key it has.

export interface Rules {
  /** How many requests a user on each plan may make. */
  limits: Record<string, number>;
}

export interface Verdict {
  user: string;
  count: number;
  allowed: boolean;
}

let rules: Rules = { limits: {} };
const users = new Map<string, { plan: string; count: number }>();

export function load(text: string): void {
  const { limits } = JSON.parse(text);
  if (typeof limits !== "object" || limits === null) throw new TypeError("The rules lack limits");
  rules = { limits };
}

/** Counts a request. Tasks of one key run one at a time, so a user is looked up only once. */
export async function hit(
  user: string,
  planOf: (user: string) => Promise<string>,
): Promise<Verdict> {
  if (!users.has(user)) users.set(user, { plan: await planOf(user), count: 0 });
  const record = users.get(user)!;
  return { user, count: ++record.count, allowed: record.count <= (rules.limits[record.plan] ?? 0) };
}

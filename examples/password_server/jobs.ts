import { randomBytes, scryptSync } from "node:crypto";

const BLOCK_SIZE = 8;

/** Hashes a password with a new salt. `cost` is scrypt's N, a power of two. */
export function hashPassword(password: string, cost: number): string {
  const salt = randomBytes(16);
  const maxmem = 2 * 128 * BLOCK_SIZE * cost;
  const key = scryptSync(password, salt, 32, { N: cost, r: BLOCK_SIZE, p: 1, maxmem });
  return `scrypt:${cost}:${salt.toString("hex")}:${key.toString("hex")}`;
}

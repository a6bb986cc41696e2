import { expect, test } from "vitest";
import { check } from "./src/checks.ts";

test("every check passes", async () => expect(await check()).toBe("done, shared"), 60_000);

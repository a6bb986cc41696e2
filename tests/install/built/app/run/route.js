import { check } from "../../src/checks.ts";

export const dynamic = "force-dynamic";

export const GET = async () => new Response(await check().catch((error) => error.stack));

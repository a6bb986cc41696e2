import { check } from "../src/checks.ts";

export default () => check().catch((error) => error.stack);

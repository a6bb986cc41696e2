import { registerErrorClass } from "@threadpool/executor";

export class QuotaError extends Error {}
// A minifier renames the class.
Object.defineProperty(QuotaError, "name", { value: "QuotaError" });
registerErrorClass(QuotaError);

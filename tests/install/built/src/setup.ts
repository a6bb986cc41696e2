import { state } from "./state.ts";

export function setUp(): void {
  state.isSetUp = true;
}

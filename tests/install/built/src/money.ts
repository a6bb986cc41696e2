import { registerClass } from "@threadpool/executor";

export class Money {
  cents: number;

  constructor(cents: number) {
    this.cents = cents;
  }
}
// A minifier renames the class.
registerClass(Money, { name: "Money" });

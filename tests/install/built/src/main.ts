import { check } from "./checks.ts";

console.log("started");
check().then((outcome) => console.log(outcome));

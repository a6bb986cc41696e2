// Uses src/checks.ts as a library that has been built and installed.
import { check } from "library";

console.log("started");
check().then((outcome) => console.log(outcome));

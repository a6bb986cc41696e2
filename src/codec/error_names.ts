// How a message names the class of an error. Users give their own errors names such as TimeoutError,
// so the label also says which of the library's classes, if any, the error is an instance of:
//
//   "TimeoutError"               the library's own
//   "SlowQuery:TimeoutError"     a user's class that extends it
//   "TimeoutError:"              a user's class that only has its name
//   "QuotaError"                 any other class
//
// Stored jobs of version 1 may hold the first form, so it keeps its meaning.

import { arrivedAs, type ErrorClass, findErrorClass } from "../base/error_classes.ts";
import { LIBRARY_ERRORS, libraryErrorOf } from "../base/errors.ts";
import { textOf } from "./refusal.ts";

/** The label of the class of `error`. */
export function labelOf(error: object): string {
  const className = arrivedAs.get(error) ??
    textOf(Object.getPrototypeOf(error)?.constructor, "name");
  const library = libraryErrorOf(error);
  if (library !== undefined) {
    const isExact = !arrivedAs.has(error) && isLibraryPrototype(Object.getPrototypeOf(error));
    return isExact ? library.name : `${className}:${library.name}`;
  }
  return LIBRARY_ERRORS.has(className) || className.includes(":") ? `${className}:` : className;
}

/** Gives a new error of a built-in class the class that its label and `name` stand for here. */
export function restoreClass(error: Error, label: string, name: string): void {
  const colon = label.lastIndexOf(":");
  const className = colon < 0 ? label : label.slice(0, colon);
  const builtIn = Object.getPrototypeOf(error);
  const library = builtIn === Error.prototype
    ? LIBRARY_ERRORS.get(label.slice(colon + 1))
    : undefined;
  if (library !== undefined) Object.setPrototypeOf(error, library.prototype);
  if (library !== undefined && colon < 0) return;
  const registered = [className, name].map(findErrorClass).find((found) => suits(found, error));
  if (registered !== undefined) Object.setPrototypeOf(error, registered.prototype);
  else if (className !== builtIn.constructor.name) arrivedAs.set(error, className);
}

/** A name alone makes no error the library's, and takes none from the library or the platform. */
function suits(registered: ErrorClass | undefined, error: Error): boolean {
  if (registered === undefined || isLibraryPrototype(registered.prototype)) return false;
  const library = libraryErrorOf(error);
  if (library !== undefined) return libraryErrorOf(registered.prototype) === library;
  return !(error instanceof DOMException) || registered.prototype instanceof DOMException;
}

/** Whether `prototype` is that of one of the library's classes itself, in any copy of the library. */
function isLibraryPrototype(prototype: object): boolean {
  return libraryErrorOf(prototype) !== undefined &&
    libraryErrorOf(Object.getPrototypeOf(prototype)) === undefined;
}

// The tests of watch mode edit this file, which only a task module imports.
export const LAST_WORD = "done";

export const state = { isSetUp: false };

// Takes its time to load: by awaiting if its URL says so, and else by computing.
const LOAD_MS = 20;

if (import.meta.url.endsWith("?await")) await new Promise((done) => setTimeout(done, LOAD_MS));
else for (const end = performance.now() + LOAD_MS; performance.now() < end;);

export const double = (n) => n * 2;

// The visitors of server.js. They run in the race's process, so that their CPU time and memory are
// not counted as the server's.
import { Buffer } from "node:buffer";
import { Agent, get } from "node:http";
import { CATEGORIES } from "./inputs.js";

const REQUESTS = 3000;
const CONNECTIONS = 16;

function fetchPage(options) {
  return new Promise((resolve, reject) => {
    get({ host: "127.0.0.1", ...options }, (response) => {
      const chunks = [];
      response.on("data", (chunk) => chunks.push(chunk));
      response.on("end", () => resolve(Buffer.concat(chunks))).on("error", reject);
    }).on("error", reject);
  });
}

/** Fetches the pages, then asks the server to stop. Resolves to the pages, in a fixed order. */
export async function browse(port) {
  const agent = new Agent({ keepAlive: true });
  const pages = new Array(REQUESTS);
  let next = 0;
  async function visitor() {
    for (let i = next++; i < REQUESTS; i = next++) {
      pages[i] = await fetchPage({ agent, port, path: `/${i % CATEGORIES}?user=visitor${i}` });
    }
  }
  await Promise.all(Array.from({ length: CONNECTIONS }, visitor)).finally(() => agent.destroy());
  await fetchPage({ agent: false, port, path: "/shutdown" });
  return pages;
}

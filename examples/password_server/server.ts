import { Buffer } from "node:buffer";
import { createServer, type IncomingMessage, type Server } from "node:http";
import {
  CancellationError,
  RejectedExecutionError,
  taskModule,
  type ThreadPoolExecutor,
} from "@threadpool/executor";

const jobs = taskModule<typeof import("./jobs.ts")>(import.meta.resolve("./jobs.ts"));
const MOST_BYTES = 1024;

type Answer = [status: number, body: string];

/** Answers `POST /hash` with a hash of the body, and `GET /stats` with the pool's counts. */
export function createPasswordServer(pool: ThreadPoolExecutor, cost: number): Server {
  async function answer(request: IncomingMessage, signal: AbortSignal): Promise<Answer> {
    const route = `${request.method} ${request.url}`;
    if (route === "GET /stats") return [200, JSON.stringify(pool.stats())];
    if (route !== "POST /hash") return [404, "Use POST /hash or GET /stats"];
    const password = await readPassword(request);
    if (!password) return [400, `Send a password of 1 to ${MOST_BYTES} bytes`];
    try {
      return [200, await pool.submit(jobs.hashPassword(password, cost), { signal })];
    } catch (error) {
      if (error instanceof RejectedExecutionError || error instanceof CancellationError) {
        return [503, "Too busy; try again"];
      }
      throw error;
    }
  }

  const server = createServer(async (request, response) => {
    // Before the answer has been sent, "close" means that the client has gone.
    const gone = new AbortController();
    response.on("close", () => gone.abort());
    const [status, body] = await answer(request, gone.signal).catch((error): Answer => {
      if (request.complete) console.error(error);
      return [500, "Cannot hash the password"];
    });
    if (status === 503) response.setHeader("Retry-After", "1");
    // A connection that stayed open would hold up the shutdown.
    if (!server.listening) response.setHeader("Connection", "close");
    response.writeHead(status).end(`${body}\n`);
  });
  return server;
}

/** Gives `undefined` for a body that is too long. */
async function readPassword(request: IncomingMessage): Promise<string | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request) {
    size += chunk.length;
    if (size <= MOST_BYTES) chunks.push(chunk);
  }
  return size > MOST_BYTES ? undefined : Buffer.concat(chunks).toString();
}

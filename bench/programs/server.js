// A shop's server: each request for /<category> renders that category's products in the pool.
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";

export async function run(bind, input) {
  const render = bind("render");
  const catalog = JSON.parse(await readFile(input, "utf8"));
  const server = createServer(async (request, response) => {
    if (request.url === "/shutdown") {
      response.writeHead(204, { connection: "close" }).end(() => server.close());
      return;
    }
    const { pathname, searchParams } = new URL(request.url, "http://localhost");
    const page = await render({ ...catalog[pathname.slice(1)], user: searchParams.get("user") });
    response.setHeader("content-type", "text/html; charset=utf-8").end(page);
  });
  server.listen(0, "127.0.0.1", () => console.log(`PORT ${server.address().port}`));
  await once(server, "close");
}

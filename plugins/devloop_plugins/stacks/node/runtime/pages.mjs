// `pages.mjs UNIT` serves a unit's pages for its tests, with their back end at the same address, as the entry would.

import { readFile } from "node:fs/promises";
import { createServer, request as send } from "node:http";
import path from "node:path";
import { unescape } from "node:querystring";

import { unitNamed, variable } from "./units.mjs";

const TYPES = {
  ".html": "text/html; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".mjs": "text/javascript; charset=utf-8",
  ".json": "application/json",
  ".svg": "image/svg+xml",
  ".txt": "text/plain; charset=utf-8",
};

const unit = unitNamed(process.argv[2]);

function forward(request, response, service) {
  const { method, headers, url } = request;
  const outgoing = send(process.env[variable(service, "URL")], { method, headers, path: url }, (reply) => {
    reply.pipe(response.writeHead(reply.statusCode, reply.headers));
  });
  request.pipe(outgoing).on("error", () => response.destroy());
}

async function serve(pathname, response) {
  try {
    const name = path.normalize(pathname).replace(/\/$/, "/index.html");
    const content = await readFile(path.join(process.env[variable(unit.id, "DIR")], name));
    response.writeHead(200, { "Content-Type": TYPES[path.extname(name)] ?? "application/octet-stream" }).end(content);
  } catch {
    response.writeHead(404).end(`No file in public/ and no route of a dependency has the path ${pathname}`);
  }
}

createServer((request, response) => {
  const pathname = unescape(request.url.split("?")[0]);
  const backEnd = unit.forwards.find(([pattern]) => new RegExp(pattern).test(pathname));
  return backEnd ? forward(request, response, backEnd[1]) : serve(pathname, response);
}).listen(Number(process.env.PORT), process.env.HOST);

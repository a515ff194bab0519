// Probot with an empty handler: it checks the signature and stores nothing.
import { createServer } from "node:http";

const { Probot, createNodeMiddleware } = await import(process.env.PROBOT);
const probot = new Probot({ appId: 1, privateKey: process.env.KEY, secret: process.env.SECRET, logLevel: "warn" });
const handle = await createNodeMiddleware((app) => app.on("issue_comment", () => {}), { probot, webhooksPath: "/webhook" });
const server = createServer(handle).listen(0, "127.0.0.1", () => {
  console.log(`listening on http://127.0.0.1:${server.address().port}`);
});

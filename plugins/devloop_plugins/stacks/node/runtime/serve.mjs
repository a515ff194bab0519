// `serve.mjs FRAMEWORK MODULE...` serves the routes of libraries, as a service that mounts them would.

const [framework, ...names] = process.argv.slice(2);
const app = (await import(framework)).default();

for (const name of names.slice(0, -1)) await (await import(name)).mount?.(app);
await (await import(names.at(-1))).mount(app);
await app.listen({ host: process.env.HOST, port: Number(process.env.PORT) });

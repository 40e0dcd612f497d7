// Writes src/generated.ts from the server's OpenAPI document. The build runs it, so the types cannot be stale.
// The document comes from OPENAPI_URL if that is set, and otherwise from a Python that has memstream[server].

import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import openapiTS, { astToString } from "openapi-typescript";
import ts from "typescript";

const PRINT_DOCUMENT = `
import json
from memstream import AsyncMemory
from memstream.http.app import create_app
print(json.dumps(create_app(AsyncMemory.open("never-opened")).openapi()))`;

async function readDocument() {
  const cloned = fileURLToPath(new URL("../../../.venv/bin/python", import.meta.url));
  const python = process.env.PYTHON ?? (existsSync(cloned) ? cloned : "python3");
  const url = process.env.OPENAPI_URL;
  try {
    if (url) return await (await fetch(url)).json();
    return JSON.parse(execFileSync(python, ["-P", "-c", PRINT_DOCUMENT], { stdio: "pipe" }));
  } catch (error) {
    const cause = String(error.stderr || error.message)
      .trim()
      .split("\n")
      .at(-1);
    console.error(
      `${url ?? python} gave no OpenAPI document (${cause}): set PYTHON to a Python that has ` +
        "memstream[server], or OPENAPI_URL to a server's /openapi.json",
    );
    process.exit(1);
  }
}

const document = await readDocument();
const routes = Object.values(document.paths).map((path) => path.post);

/** The named schemas that `part` uses, directly or through others. */
function schemasIn(part, found = new Set()) {
  for (const [, name] of JSON.stringify(part).matchAll(/"#\/components\/schemas\/([^"]+)"/g)) {
    const schema = document.components.schemas[name];
    if (!found.has(schema)) schemasIn(schema, found.add(schema));
  }
  return found;
}

// A caller may leave out a field that has a default, but a reply always holds every field.
const replies = schemasIn(routes.map((route) => route.responses["200"]));
for (const schema of replies) {
  if (schema.properties) schema.required = Object.keys(schema.properties);
}

/** A request may hold a Date, which JSON writes in ISO 8601, and a value of any interface as a free-form object. */
function widenRequests(schema, { path }) {
  if (replies.has(document.components.schemas[path.split("/")[3]])) return undefined;
  const values = schema.additionalProperties;
  if (values === true || values?.$ref?.endsWith("/JsonValue")) return typeNode("Record<string, any>");
  return schema.format === "date-time" ? typeNode("string | Date") : undefined;
}

function typeNode(text) {
  return ts.factory.createTypeReferenceNode(text);
}

const types = await openapiTS(document, { defaultNonNullable: false, transform: widenRequests });
const timed = routes.filter((route) => [...schemasIn(route.requestBody)][0].properties.timeout);
writeFileSync(
  new URL("../src/generated.ts", import.meta.url),
  `// Written by scripts/generate.mjs.
${astToString(types)}
/** The routes whose body may hold a \`timeout\`. */
export const TIMED_ROUTES: readonly string[] = ${JSON.stringify(timed.map((route) => route.operationId))};
`,
);

// Uploads pictures and searches. It prints one line of JSON for each picture or hit.

import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { connect } from "./client.js";

const USAGE = "Usage: node example.js index FILE... | search TEXT. Set SKYCAPTION_SERVER and SKYCAPTION_TOKEN first.";

async function index(gateway, files) {
  for (const file of files) {
    const request = { id: resolve(file), namespace: "node-example", file: await readFile(file) };
    const { outcome, source } = await gateway.call("AddImage", request);
    console.log(JSON.stringify({ source: source.id, outcome, items: source.items }));
  }
}

async function search(gateway, words) {
  const { hits } = await gateway.call("Search", { text: words.join(" "), k: 5 });
  for (const { item, score, caption, match = null, spots } of hits) {
    console.log(JSON.stringify({ id: item.id, source: item.source, score, caption: caption.text, match, spots }));
  }
}

const [name, ...operands] = process.argv.slice(2);
const command = new Map(Object.entries({ index, search })).get(name);
const { SKYCAPTION_SERVER: address, SKYCAPTION_TOKEN: token } = process.env;
if (!command || !operands.length || !address) {
  console.error(USAGE);
  process.exit(2);
}

const gateway = connect(address, { token });
try {
  await command(gateway, operands);
} catch (error) {
  console.error(`${error.reason ?? "Error"}: ${error.details ?? error.message}`);
  process.exitCode = 1;
} finally {
  gateway.close();
}

// Reports what ended the script, in words for its author.

import { tell } from "./service.js";

const { exit, inspect } = Deno;
const SCRIPT = /data:text\/(?:java|type)script;base64,[\w+/=.]*/.source;
const NO_IMPORTS = /--no-npm|--no-remote|--allow-import|not a dependency|cannot-be-a-base/;
const NO_ACCESS = /, run again with the --allow-\w+ flag/;

export function fail(error) {
  if (!(error instanceof Error)) {
    return report("", typeof error === "string" ? error : inspect(error), null);
  }
  const line = new RegExp(`${SCRIPT}:(\\d+)`).exec(`${error.message} ${error.stack}`)?.[1];
  report(String(error.name), plain(String(error.message)), Number(line) || null);
}

function report(kind, text, line) {
  const memory = kind === "RangeError" && text === "Array buffer allocation failed";
  tell({ raised: kind, text: text.slice(0, 2000), line, memory });
  exit(1);
}

// Deno's own messages quote the script's whole address, draw the source, and suggest flags that its author cannot set.
function plain(text) {
  const [said, place] = text.split(new RegExp(`\\s+at ${SCRIPT}`));
  if (place !== undefined && NO_IMPORTS.test(said)) return "A script can import only `node:` modules.";
  return (place === undefined ? said : said.replace(/^SyntaxError: /, "").split("\n")[0])
    .replace(NO_ACCESS, ". Scripts have no files, environment, processes or network.");
}

// The guest's line to the service. It blocks, so nothing else in the script can run between a question and its reply.

const { stdin, stderr, exit } = Deno;
const { parse, stringify } = JSON;
const encoder = new TextEncoder();
const decoder = new TextDecoder();

let unread = new Uint8Array(0);

function fill(buffer) {
  return stdin.readSync(buffer) ?? exit(1); // the service has gone
}

export function hear() {
  let text = ""; // ASCII, so a piece never ends within a character
  for (;;) {
    const end = unread.indexOf(10);
    text += decoder.decode(end < 0 ? unread : unread.subarray(0, end));
    if (end >= 0) {
      unread = unread.slice(end + 1);
      return parse(text);
    }
    const buffer = new Uint8Array(1 << 16);
    unread = buffer.subarray(0, fill(buffer));
  }
}

export function readEvent(size) {
  const bytes = new Uint8Array(size);
  bytes.set(unread);
  for (let have = unread.length; have < size;) have += fill(bytes.subarray(have));
  unread = new Uint8Array(0);
  return parse(decoder.decode(bytes));
}

export function send(json) {
  let bytes = encoder.encode(`\n\x1e${json}\n`);
  while (bytes.length) bytes = bytes.subarray(stderr.writeSync(bytes));
}

export function tell(message) {
  send(stringify(message));
}

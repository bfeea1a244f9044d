// An RSP agent for Node.js that needs no package. It takes a random listed action until the session ends.
//
//     node client.mjs HOST PORT
import { connect } from "node:net";

// As much CBOR (RFC 8949) as RSP uses: whole numbers, text, arrays, maps, booleans and null.
const [UNSIGNED, NEGATIVE, TEXT, ARRAY, MAP, SIMPLE] = [0, 1, 3, 4, 5, 7];
const SIMPLE_VALUES = { 20: false, 21: true, 22: null };

function head(kind, count) {
  if (count < 24) return Buffer.of((kind << 5) | count);
  const bytes = Buffer.of((kind << 5) | 26, 0, 0, 0, 0);
  bytes.writeUInt32BE(count, 1);
  return bytes;
}

function encode(value) {
  if (value === null) return head(SIMPLE, 22);
  if (typeof value === "number") return head(UNSIGNED, value);
  if (typeof value === "string") return Buffer.concat([head(TEXT, Buffer.byteLength(value)), Buffer.from(value)]);
  if (Array.isArray(value)) return Buffer.concat([head(ARRAY, value.length), ...value.map(encode)]);
  return Buffer.concat([head(MAP, Object.keys(value).length), ...Object.entries(value).flat().map(encode)]);
}

function decode(bytes) {
  let at = 0;
  const take = (length) => bytes.subarray(at, (at += length));
  return (function item() {
    const [first] = take(1);
    const [kind, small] = [first >> 5, first & 31];
    if (kind === SIMPLE && small in SIMPLE_VALUES) return SIMPLE_VALUES[small];
    if (small > 27) throw new Error("this client reads only definite lengths");
    const count = small < 24 ? small : take(1 << (small - 24)).reduce((sum, byte) => sum * 256 + byte, 0);
    if (kind === UNSIGNED) return count;
    if (kind === NEGATIVE) return -1 - count;
    if (kind === TEXT) return take(count).toString();
    if (kind === ARRAY) return Array.from({ length: count }, item);
    if (kind === MAP) return Object.fromEntries(Array.from({ length: count }, () => [item(), item()]));
    throw new Error(`unexpected CBOR byte ${first}`);
  })();
}

// Each message follows its length, as 4 big-endian bytes.
async function* messagesOf(socket) {
  let waiting = Buffer.alloc(0);
  for await (const chunk of socket) {
    waiting = Buffer.concat([waiting, chunk]);
    while (waiting.length >= 4 && waiting.length >= 4 + waiting.readUInt32BE()) {
      const end = 4 + waiting.readUInt32BE();
      yield decode(waiting.subarray(4, end));
      waiting = waiting.subarray(end);
    }
  }
}

const [host, port] = process.argv.slice(2);
if (!port) {
  console.error("usage: node client.mjs HOST PORT");
  process.exit(2);
}
const socket = connect({ host, port: Number(port), noDelay: true });
const messages = messagesOf(socket);
let steps = 0;

function send(type, payload) {
  const message = encode({ type, payload });
  const length = Buffer.alloc(4);
  length.writeUInt32BE(message.length);
  socket.write(Buffer.concat([length, message]));
}

// A termination can come in place of any response. It is thrown.
async function ask(service, payload = null) {
  send(`${service}-request`, payload);
  const { value = { type: "connection-closed", payload: null } } = await messages.next();
  if (value.type !== `${service}-response`) throw value;
  return value.payload;
}

try {
  await ask("session-setup", 1);
  for (;;) {
    const actions = await ask("get-grounded-actions");
    if (actions.length === 0) {
      send("give-up", "dead end");
      throw { type: "give-up", payload: "dead end" };
    }
    steps += 1;
    await ask("perform-grounded-action", actions[Math.floor(Math.random() * actions.length)]);
  }
} catch (ending) {
  socket.end();
  if (ending instanceof Error) console.error(`error: ${ending.message}`);
  else console.log(JSON.stringify({ ending: ending.type, payload: ending.payload, steps }));
  process.exitCode = ending instanceof Error ? 2 : ending.type === "goal-reached" ? 0 : 1;
}

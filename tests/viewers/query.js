// usage: node query.js DIRECTORY TRACE SQL...
// Loads TRACE into the trace processor in DIRECTORY, and prints the one number that each query gives.
"use strict";
const fs = require("fs");
const vm = require("vm");
const [directory, trace, ...queries] = process.argv.slice(2);

// Just enough of protocol buffers for Perfetto's trace_processor.proto.
const varint = (value) => (value < 128 ? [value] : [(value % 128) + 128, ...varint(Math.floor(value / 128))]);
const number = (field, value) => Buffer.from([...varint(field * 8), ...varint(value)]);
const bytes = (field, ...parts) => {
  const body = Buffer.concat(parts);
  return Buffer.concat([Buffer.from([...varint(field * 8 + 2), ...varint(body.length)]), body]);
};

function readVarint(cursor) {
  const byte = cursor.buffer[cursor.at++];
  return byte < 128 ? byte : byte - 128 + 128 * readVarint(cursor);
}

/** The contents of each length-delimited field at a path of field numbers. */
function find(buffer, [wanted, ...rest]) {
  const found = [];
  for (const cursor = { buffer, at: 0 }; cursor.at < buffer.length; ) {
    const [tag, value] = [readVarint(cursor), readVarint(cursor)];
    const body = tag % 8 === 2 ? buffer.subarray(cursor.at, (cursor.at += value)) : null;
    if (body && tag >> 3 === wanted) found.push(...(rest.length ? find(body, rest) : [body]));
  }
  return found;
}

// The bundle expects to be a web worker.
const wasm = fs.readFileSync(`${directory}/trace_processor.wasm`);
class XMLHttpRequest {
  response = wasm;
  open() {}
  send() {}
}
const worker = { XMLHttpRequest, TextDecoder, performance, crypto, setTimeout, importScripts() {}, location: { href: "" } };
worker.console = new console.Console(process.stderr);
worker.self = worker;
vm.runInNewContext(fs.readFileSync(`${directory}/engine_bundle.js`, "utf8"), worker);
const Bytes = vm.runInContext("Uint8Array", worker);

let replies = [];
let sequence = 0;
const port = { postMessage: (reply) => replies.push(Buffer.from(reply)) };
function call(method, ...fields) {
  replies = [];
  port.onmessage({ data: Bytes.from(bytes(1, number(1, ++sequence), number(2, method), ...fields)) });
  const reply = Buffer.concat(replies);
  const errors = [201, 203].flatMap((result) => find(reply, [1, result, 2]));
  if (errors.length > 0) throw new Error(errors.join());
  return reply;
}

process.once("beforeExit", () => {
  const [APPEND, FINALIZE, QUERY] = [1, 2, 3];
  worker.onmessage({ data: port });
  call(APPEND, bytes(101, fs.readFileSync(trace)));
  call(FINALIZE);
  const answer = (sql) => readVarint({ buffer: find(call(QUERY, bytes(103, bytes(1, Buffer.from(sql)))), [1, 203, 3, 2])[0], at: 0 });
  console.log(JSON.stringify(queries.map(answer)));
});

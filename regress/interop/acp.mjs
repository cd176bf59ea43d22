// The ACP SDK as kigi's client, with every message checked against the protocol's published schema.
// usage: node acp.mjs stdio | serve URL | relay PEM PORT_FILE | check TRANSCRIPT
// SDK, AJV and WS are the directories of those packages, and KIGI_AGENT_SECRET is the server's.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { createRequire } from "node:module";
import { Readable, Writable } from "node:stream";

const load = (variable, name) => createRequire(`${process.env[variable]}/node_modules/`)(name);
const schema = load("SDK", "@agentclientprotocol/sdk/schema/v1/schema.json");
const Ajv = load("AJV", "ajv/dist/2020");
const [mode, ...operands] = process.argv.slice(2);
const secret = process.env.KIGI_AGENT_SECRET;

const ajv = new Ajv({ strict: false, validateFormats: false }).addSchema(schema, "acp");
const awaited = new Map();
let checked = 0;

// The schema's root admits any method as an extension, so each body is held to its own definition.
function conform(method, suffix, value) {
	const name = suffix === "Error" ? suffix : Object.keys(schema.$defs).find(
		(key) => schema.$defs[key]["x-method"] === method && key.endsWith(suffix));
	assert(name, `${method} has no ${suffix} in the schema`);
	const validate = ajv.getSchema(`acp#/$defs/${name}`);
	assert(validate(value), `${JSON.stringify(value)} is no ${name}: ${ajv.errorsText(validate.errors)}`);
	checked++;
}

// A response is to the latest open request with its id, whichever side made that.
function check(message) {
	assert.equal(message.jsonrpc, "2.0");
	if (message.method) {
		conform(message.method, "id" in message ? "Request" : "Notification", message.params);
		awaited.set(message.id, [...(awaited.get(message.id) ?? []), message.method]);
	} else {
		const method = awaited.get(message.id).pop();
		conform(method, message.error ? "Error" : "Response", message.error ?? message.result);
	}
}

function checking(stream) {
	const tap = () => new TransformStream({
		transform(message, next) {
			try {
				check(message);
			} catch (error) {
				console.error(error);
				process.exit(1);
			}
			next.enqueue(message);
		},
	});
	const outgoing = tap();
	outgoing.readable.pipeTo(stream.writable).catch(() => {});
	return { readable: stream.readable.pipeThrough(tap()), writable: outgoing.writable };
}

// Each gives a function that connects, and returns the SDK's stream and a way to cut it.
const transports = {
	async stdio(acp) {
		return async () => {
			const child = spawn("kigi", ["agent", "stdio"], { stdio: ["pipe", "pipe", "inherit"] });
			const stream = acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout));
			return { stream, cut: () => (child.stdin.end(), once(child, "exit")) };
		};
	},
	async serve(acp, url) {
		const { createWebSocketStream } = load("SDK", "@agentclientprotocol/sdk/experimental/ws-client");
		let socket;
		class WebSocket extends load("WS", "ws") {
			constructor(...given) {
				super(...given);
				socket = this;
			}
		}
		const headers = { Authorization: `Bearer ${secret}` };
		return async () => ({
			stream: createWebSocketStream(url, { WebSocket, headers }),
			cut: () => socket.terminate(),
		});
	},
	async relay(acp, pem, portFile) {
		const server = createServer({ key: readFileSync(pem), cert: readFileSync(pem) });
		const relay = new (load("WS", "ws").WebSocketServer)({ server });
		await once(server.listen(0, "127.0.0.1"), "listening");
		writeFileSync(portFile, String(server.address().port));
		return async () => {
			const [socket] = await once(relay, "connection");
			const readable = new ReadableStream({
				start: (next) => socket.on("message", (text) => next.enqueue(JSON.parse(text))),
			});
			const writable = new WritableStream({ write: (message) => socket.send(JSON.stringify(message)) });
			return { stream: { readable, writable }, cut: () => socket.terminate() };
		};
	},
};

async function attach(acp, connect, onPermission) {
	const { stream, cut } = await connect();
	const updates = [];
	const { agent } = acp.client({ name: "interop" })
		.onNotification("session/update", ({ params }) => void updates.push(params.update))
		.onRequest("session/request_permission", ({ params }) => onPermission(params))
		.onRequest("elicitation/create", () => ({ action: "accept", content: { answer: "Teal" } }))
		.connect(checking(stream));
	const hello = await agent.request("initialize", {
		protocolVersion: acp.PROTOCOL_VERSION,
		clientCapabilities: { session: { notices: {} }, auth: { terminal: true }, elicitation: { form: {} } },
		_meta: mode === "relay" ? { secret } : {},
	});
	assert.equal(hello.protocolVersion, 1);
	return { agent, updates, cut };
}

const allow = ({ options }) => ({ outcome: { outcome: "selected", optionId: options[0].optionId } });
const text = (words) => [{ type: "text", text: words }];

// The model's side of this is the script in acp_test.sh.
async function converse() {
	const acp = load("SDK", "@agentclientprotocol/sdk");
	const connect = await transports[mode](acp, ...operands);
	const place = { cwd: process.cwd(), mcpServers: [] };
	const kinds = new Set();
	let onPermission = allow;
	let { agent, updates, cut } = await attach(acp, connect, (params) => onPermission(params));
	const { sessionId } = await agent.request("session/new", { ...place, _meta: { rules: "Be brief." } });
	const call = (method, params) => agent.request(`session/${method}`, { sessionId, ...params });
	const stopOf = async (prompt) => (await call("prompt", { prompt })).stopReason;
	// Sends a prompt, and leaves its first question unanswered.
	const stall = () => new Promise((resolve) => {
		onPermission = () => new Promise((answer) => resolve({ turn, answer }));
		const turn = stopOf(text("stall")).catch(() => "lost");
	});

	assert.equal(await stopOf([
		...text("task"),
		{ type: "image", mimeType: "image/png", data: "aGk=" },
		{ type: "resource", resource: { uri: "file:///notes", text: "embedded" } },
	]), "end_turn");
	assert(updates.some((update) => update.content?.[0]?.newText === "hello\n"));
	await call("set_mode", { modeId: "plan" });
	await call("set_config_option", { configId: "mode", value: "default" });
	await call("set_config_option", { configId: "sandbox", value: "strict" });
	await assert.rejects(call("set_config_option", { configId: "x", value: "y" }), { code: -32602 });

	const { turn, answer } = await stall();
	await agent.notify("session/cancel", { sessionId });
	answer({ outcome: { outcome: "cancelled" } });
	assert.equal(await turn, "cancelled");

	await stall();
	updates.forEach((update) => kinds.add(update.sessionUpdate));
	await cut();
	({ agent, updates, cut } = await attach(acp, connect, allow));
	assert.equal((await agent.request("session/list", {})).sessions[0].sessionId, sessionId);
	const loaded = await call("load", place);
	assert.equal(loaded.configOptions.find(({ id }) => id === "sandbox").currentValue, "strict");
	// Over WebSocket the turn has gone on. On stdio it has ended with its process.
	assert.equal(await stopOf(mode === "stdio" ? text("again") : []), "end_turn");
	await call("close");
	await call("resume", place);
	assert.equal((await call("set_title", { title: "Named" })).title, "Named");
	await call("close");
	if (mode === "stdio")
		await call("delete");
	assert.equal((await agent.request("session/list", {})).sessions.length, mode === "stdio" ? 0 : 1);
	updates.forEach((update) => kinds.add(update.sessionUpdate));
	console.log([...kinds].sort().join(" "));
	await cut();
}

if (mode === "check")
	readFileSync(operands[0], "utf8").trim().split("\n").map((line) => JSON.parse(line)).forEach(check);
else
	await converse();
console.log(`${checked} messages conform`);
process.exit(0);

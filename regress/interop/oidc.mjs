// oidc-provider as a company's issuer, and a model gateway that accepts only its live tokens.
// usage: node oidc.mjs NODE_MODULES DIRECTORY
// It writes its URL to DIRECTORY/url, and a line for each grant to DIRECTORY/grants.
import { appendFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";

const [modules, directory] = process.argv.slice(2);
const { default: Provider } = createRequire(`${modules}/`)("oidc-provider");

const server = createServer();
await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
const issuer = `http://127.0.0.1:${server.address().port}`;

const provider = new Provider(issuer, {
  clients: [{
    client_id: "kigi-test",
    application_type: "native",
    token_endpoint_auth_method: "none",
    redirect_uris: ["http://127.0.0.1/callback"],
    grant_types: ["authorization_code", "refresh_token", "urn:ietf:params:oauth:grant-type:device_code"],
  }],
  features: { deviceFlow: { enabled: true }, devInteractions: { enabled: true } },
});
for (const outcome of ["success", "error"]) {
  provider.on(`grant.${outcome}`, (context) =>
    appendFileSync(`${directory}/grants`, `${context.oidc.params.grant_type} ${outcome}\n`));
}

async function answerAsModel(request, response) {
  const token = await provider.AccessToken.find(request.headers.authorization?.split(" ")[1] ?? "");
  const choice = { index: 0, delta: { content: `hello ${token?.accountId}` }, finish_reason: "stop" };
  request.resume();
  response.writeHead(token ? 200 : 401, { "content-type": "text/event-stream" });
  response.end(token ? `data: ${JSON.stringify({ choices: [choice] })}\n\ndata: [DONE]\n\n` : "");
}

const answerAsIssuer = provider.callback();
server.on("request", (request, response) =>
  (request.url.startsWith("/v1/") ? answerAsModel : answerAsIssuer)(request, response));
writeFileSync(`${directory}/url`, issuer);

// Signs in at the MCP endpoint in its argument. It prints where to consent, and reads where that led.
import { createInterface } from "node:readline";
import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const redirectUrl = "https://client.test/back";
const kept = {};
const authProvider = {
  redirectUrl,
  clientMetadata: {
    client_name: "TypeScript",
    redirect_uris: [redirectUrl],
    grant_types: ["authorization_code", "refresh_token"],
    token_endpoint_auth_method: "client_secret_basic",
  },
  clientInformation: () => kept.client,
  saveClientInformation: (client) => void (kept.client = client),
  tokens: () => kept.tokens,
  saveTokens: (tokens) => void (kept.tokens = tokens),
  codeVerifier: () => kept.verifier,
  saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
  redirectToAuthorization: (url) => console.log(url.href),
};
const transport = () => new StreamableHTTPClientTransport(new URL(process.argv[2]), { authProvider });
const client = () => new Client({ name: "test", version: "1" });

const refused = transport();
await client().connect(refused).catch((error) => {
  if (!(error instanceof UnauthorizedError)) throw error;
});
for await (const line of createInterface({ input: process.stdin })) {
  await refused.finishAuth(new URL(line).searchParams.get("code"));
}

const connected = client();
await connected.connect(transport());
const me = async () => (await connected.callTool({ name: "me", arguments: {} })).structuredContent;
const [before, first] = [await me(), kept.tokens];
// As an hour later: the next call gets 401, and the SDK must refresh by itself.
kept.tokens = { ...first, access_token: "outdated" };
const after = await me();
console.log(JSON.stringify({ before, after, rotated: kept.tokens.refresh_token !== first.refresh_token }));
await connected.close();

// npm's oidc-provider, with its own pages for signing in and for consent. It takes any password.
// The settings arrive as JSON on stdin.

import { generateKeyPairSync } from "node:crypto";
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import Provider from "oidc-provider";

const { issuer, address, tls, client, people, inIdToken } = JSON.parse(readFileSync(0));
const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });

const provider = new Provider(issuer, {
  clients: [client],
  jwks: { keys: [key] },
  pkce: { required: () => true },
  claims: { email: ["email", "email_verified"], profile: ["name"], groups: ["groups"] },
  conformIdTokenClaims: !inIdToken,
  findAccount: (_, id) => ({ accountId: id, claims: () => ({ sub: id, ...people[id] }) }),
});

// Its pages would ask another host for a font.
provider.use(async (context, next) => {
  await next();
  if (typeof context.body === "string") context.body = context.body.replace(/@import url\(.*?\);/g, "");
});

const pem = tls && readFileSync(tls);
const server = tls ? https.createServer({ key: pem, cert: pem }) : http.createServer();
server.on("request", provider.callback()).listen(new URL(issuer).port, address, () => console.log("listening"));

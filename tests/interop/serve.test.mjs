// `exhibit serve` with a real issuer, the official MCP client, Chromium, a TLS proxy and SeaweedFS.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import { after, before, test } from "node:test";
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";
import { chromium } from "@playwright/test";
import { SignJWT, UnsecuredJWT } from "jose";
import { connectBy } from "./agent.mjs";
import { assertAccessible, expect, keep } from "./browser.mjs";
import { newKey, signIn, startIssuer } from "./issuer.mjs";
import { seaweed } from "./seaweed.mjs";
import { chromiumOptions, listen, repository, sandbox, shop, which } from "./support.mjs";

const MEMBERS = `
[[member]]
subject = "approver"
name = "The approver"
scopes = ["approve", "write"]

[[member]]
subject = "reader"
name = "The reader"
scopes = ["read"]
`;

let browser;
before(async () => (browser = await chromium.launch(chromiumOptions())));
after(() => browser.close());

async function serve(t, box, ...words) {
  const flags = ["serve", "--json", "--log-level", "off", "--listen", "127.0.0.1:0", ...words];
  const child = spawn("exhibit", flags, { cwd: box.cwd, env: box.env, stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => child.kill("SIGKILL"));
  const [line] = await once(child.stdout, "data");
  return { child, ...JSON.parse(line) };
}

async function newPage(t) {
  const context = await browser.newContext();
  t.after(() => context.close());
  // The issuer's forms ask for a web font.
  await context.route((address) => address.hostname !== "127.0.0.1", (route) => route.abort());
  return context.newPage();
}

/** A server with the shop's review, behind an issuer. */
async function withIssuer(t, secret) {
  const issuer = await startIssuer();
  t.after(issuer.close);
  const box = sandbox(secret && { EXHIBIT_CLIENT_SECRET: secret });
  box.write("members.toml", MEMBERS);
  await box.exhibit("key", "new", "server.key");
  const review = await box.exhibit("compare", `${shop}/base`, `${shop}/head`);
  const { url } = await serve(t, box, "--issuer", issuer.url, "--members", "members.toml", "--key", "server.key");
  const authentication = secret ? { client_secret: secret } : { token_endpoint_auth_method: "none" };
  const clients = [{ client_id: "exhibit", redirect_uris: [`${url}/sign-in/callback`], ...authentication }];
  const key = await newKey("RS256");
  issuer.configure([key], clients);
  return { issuer, clients, key, box, review, url };
}

function connectWith(t, url, token, options) {
  const requestInit = { headers: { Authorization: `Bearer ${token}` } };
  return connectBy(t, new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit }), options);
}

test("the SDK's client finds the issuer, registers, and signs in with PKCE", async (t) => {
  const { url, review } = await withIssuer(t);
  const callback = http.createServer((request, response) => response.end("signed in"));
  const redirectUrl = `http://127.0.0.1:${await listen(callback)}/callback`;
  t.after(() => callback.close().closeAllConnections());
  const kept = {};
  const authProvider = {
    redirectUrl,
    clientMetadata: { redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
    clientInformation: () => kept.client,
    saveClientInformation: (client) => void (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => void (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: (discovery) => void (kept.discovery = discovery),
    redirectToAuthorization: (address) => void (kept.address = address),
  };
  const transport = () => new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { authProvider });
  const first = transport();
  await assert.rejects(new Client({ name: "interop", version: "1" }).connect(first), UnauthorizedError);
  assert.equal(kept.address.searchParams.get("code_challenge_method"), "S256");

  const page = await newPage(t);
  await page.goto(kept.address.href);
  await signIn(page, "approver");
  await page.waitForURL(`${redirectUrl}*`);
  await first.finishAuth(new URL(page.url()).searchParams);

  const agent = await connectBy(t, transport());
  const me = await agent.call("get_me", {});
  assert.deepEqual([me.name, me.scopes], ["The approver", ["read", "annotate", "write"]]);
  assert.equal((await agent.call("review_changes", { action: "brief" })).url, `${url}/reviews/${review.id}/`);

  for (const version of ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"]) {
    const options = version < "2026" ? { supportedProtocolVersions: [version] } : { versionNegotiation: { mode: { pin: version } } };
    const { client, call } = await connectWith(t, url, kept.tokens.access_token, options);
    assert.equal(client.getNegotiatedProtocolVersion(), version);
    assert.equal((await call("review_changes", { action: "brief" })).headline, review.headline);
  }
});

test("a person follows a finding's link, signs in, and approves under their name and the server's key", async (t) => {
  const { url, box, review } = await withIssuer(t, "a secret: with+signs");
  const { token } = await box.exhibit("token", "create", "agent", "--scope", "read");
  const agent = await connectWith(t, url, token);
  const [{ key }] = (await agent.call("review_changes", { action: "approvals", id: review.id })).approvals;
  const finding = await agent.call("review_changes", { action: "finding", id: review.id, key });

  const visit = async (login) => {
    const page = await newPage(t);
    await page.goto(finding.url);
    await signIn(page, login);
    return page;
  };
  await expect((await visit("stranger")).getByText("the issuer knows you as `stranger`")).toBeVisible();
  const reader = await visit("reader");
  await reader.getByRole("button", { name: /^Approve\b(?! all)/ }).click();
  await expect(reader.getByText("it needs the scope")).toBeVisible();

  const page = await visit("approver");
  await page.waitForURL(`${url}/reviews/${review.id}/#finding=${key}`);
  await page.getByRole("button", { name: /^Approve\b(?! all)/ }).click();
  await expect(page.getByText(/^Approved 1/)).toBeVisible();
  await box.exhibit("export", review.id, "bundle");
  const [decision] = JSON.parse(box.read("bundle/approvals.json")).decisions;
  assert.ok(decision.by === "The approver" && decision.key === key && decision.seal);
  assert.equal(await page.evaluate(() => document.cookie), "");

  const [{ runId }] = (await agent.call("list_runs", {})).runs;
  await page.goto((await agent.call("get_run", { run_id: runId, include_images: false })).url);
  await expect(page.getByText("stdout").or(page.getByText(".json")).first()).toBeVisible();
  await keep(page, "served-run");

  // The page's cookie is no access token, and a member who is taken out is out.
  const { value } = (await page.context().cookies()).find(({ name }) => name === "exhibit-session");
  assert.equal((await fetch(`${url}/me`, { headers: { Authorization: `Bearer ${value}` } })).status, 401);
  box.write("members.toml", "");
  assert.equal((await page.goto(finding.url)).status(), 403);
});

test("only a live token of the issuer's present keys, for this server, gets in", async (t) => {
  const { issuer, clients, key, url, review } = await withIssuer(t);
  const now = Math.floor(Date.now() / 1000);
  const good = { iss: issuer.url, aud: `${url}/mcp`, sub: "approver", scope: "read approve", exp: now + 600 };
  const ask = async (token, path = "/me", body = undefined) => {
    const headers = { Authorization: `Bearer ${await token}`, "Content-Type": "application/json" };
    const response = await fetch(url + path, { headers, method: body ? "POST" : "GET", body: JSON.stringify(body) });
    return `${response.status} ${/error="(\w+)"/.exec(response.headers.get("WWW-Authenticate"))?.[1] ?? ""}`.trim();
  };
  assert.equal(await ask(key.sign(good)), "200");

  const stranger = await newKey("RS256");
  const refused = {
    expired: key.sign({ ...good, exp: now - 60 }),
    "not yet valid": key.sign({ ...good, nbf: now + 60 }),
    "no expiry": key.sign({ ...good, exp: undefined }),
    "an expiry in words": key.sign({ ...good, exp: "never" }),
    "another audience": key.sign({ ...good, aud: "https://other.example/mcp" }),
    "no audience": key.sign({ ...good, aud: undefined }),
    "another issuer": key.sign({ ...good, iss: "https://other.example" }),
    "another key under this one's id": stranger.sign(good, { kid: key.jwk.kid }),
    "alg none": new UnsecuredJWT(good).encode(),
    "the public key as a shared secret": new SignJWT(good).setProtectedHeader({ alg: "HS256", kid: key.jwk.kid }).sign(Buffer.from(key.jwk.n, "base64url")),
  };
  for (const [name, token] of Object.entries(refused)) {
    assert.equal(await ask(token), "401 invalid_token", name);
  }
  const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "review_changes", arguments: { action: "compare" } } };
  const lacking = [
    ask(key.sign({ ...good, sub: "stranger" })),
    ask(key.sign({ ...good, scope: "openid" })),
    ask(key.sign(good), "/mcp", call),
    ask(key.sign({ ...good, sub: "reader", scope: "write" }), "/mcp", call),
    ask(key.sign(good), `/reviews/${review.id}/decisions`, { keys: ["any"], decision: "approved" }),
  ];
  assert.deepEqual(await Promise.all(lacking), lacking.map(() => "403 insufficient_scope"));

  const rotated = await Promise.all(["RS256", "PS256", "ES256", "ES384", "EdDSA"].map(newKey));
  issuer.configure(rotated, clients);
  for (const next of rotated) {
    assert.equal(await ask(next.sign(good)), "200", next.jwk.alg);
  }
  assert.equal(await ask(key.sign(good)), "401 invalid_token");
});

test("without an issuer, a person signs in with a personal token", async (t) => {
  const box = sandbox();
  const review = await box.exhibit("compare", `${shop}/base`, `${shop}/head`);
  const { token } = await box.exhibit("token", "create", "me", "--scope", "read");
  const { url } = await serve(t, box);
  const page = await newPage(t);
  assert.equal((await page.goto(`${url}/reviews/${review.id}/`)).status(), 401);
  await assertAccessible(page);
  await keep(page, "sign-in");
  await page.getByLabel("Personal token").fill(token);
  await page.keyboard.press("Enter");
  await expect(page.getByText(review.headline).first()).toBeVisible();
});

test("the manual's proxy gives it TLS", async (t) => {
  const free = net.createServer();
  const port = await listen(free);
  free.close();
  const box = sandbox();
  const { token } = await box.exhibit("token", "create", "ci", "--scope", "write");
  const { url, listen: address } = await serve(t, box, "--url", `https://localhost:${port}`);
  const site = /```caddyfile\n(.*?)```/s.exec(box.read(`${repository}/docs/server.md`))[1];
  const options = "{\nadmin off\nskip_install_trust\nauto_https disable_redirects\ndefault_bind 127.0.0.1\nstorage file_system caddy\n}\n";
  box.write("Caddyfile", options + site.replace("review.example", `localhost:${port}`).replace("127.0.0.1:7340", address));
  const proxy = spawn(which("caddy"), ["run"], { cwd: box.cwd, env: box.env, stdio: "ignore" });
  t.after(() => proxy.kill());
  const roots = box.path("caddy/pki/authorities/local/root.crt");
  await box.sh(`curl -fs --retry 30 --retry-delay 1 --retry-all-errors --cacert ${roots} ${url}/health`);

  const ci = sandbox({ EXHIBIT_REMOTE: url, EXHIBIT_TOKEN: token });
  const { runId } = await ci.exhibit("record", `${shop}/head`);
  assert.match((await ci.reply("push", runId)).message, /certificate/);
  ci.env.SSL_CERT_FILE = roots;
  assert.equal((await ci.exhibit("push", runId)).url, `${url}/runs/${runId}/`);
});

test("two servers on one bucket give the same answers, and killing one in a push loses nothing", async (t) => {
  const s3 = await seaweed();
  t.after(() => s3.close());
  const [first, second] = [sandbox(s3.env("team")), sandbox(s3.env("team"))];
  const tokens = ["--tokens", first.path("tokens")];
  const { token } = await first.exhibit("token", "create", "ci", "--scope", "write", "approve", ...tokens);
  let [one, other] = [await serve(t, first, ...tokens), await serve(t, second, ...tokens)];
  const ci = sandbox({ EXHIBIT_TOKEN: token, EXHIBIT_COLLECTION: "acme/shop" });

  // It dies between the steps of writing a record: before its file, its body, and its place in the index.
  const runs = [];
  for (const [at, step] of ["/objects/", "/records/", "/index/commits/"].entries()) {
    const content = randomBytes(3 << 20).toString("hex");
    ci.write("out/noise.txt", content);
    const commit = String(at + 1).repeat(40);
    const { runId } = await ci.exhibit("record", "out", "--commit", commit);
    const held = s3.holdOnce((request) => request.method === "PUT" && request.url.includes(step));
    const pushing = ci.reply("push", runId, "--remote", one.url);
    await held;
    one.child.kill("SIGKILL");
    assert.equal((await pushing).code, "remote_unreachable");
    await ci.exhibit("push", runId, "--remote", other.url);

    one = await serve(t, first, ...tokens);
    const laptop = sandbox({ EXHIBIT_REMOTE: one.url, EXHIBIT_TOKEN: token });
    assert.deepEqual((await laptop.exhibit("pull", commit)).ids, [runId]);
    assert.ok((await laptop.sh(`exhibit cat ${runId} noise.txt`)) === content);
    runs.unshift(runId);
  }

  const review = await ci.exhibit("compare", `${shop}/base`, `${shop}/head`);
  await ci.exhibit("push", review.id, "--remote", one.url);
  const agents = [await connectWith(t, one.url, token), await connectWith(t, other.url, token)];
  const content = { basis: "fresh_review", verdict: "comment", comment: "Is the fee meant?" };
  await agents[1].call("review_changes", { action: "get", id: review.id });
  await agents[0].call("review_changes", { action: "annotate", id: review.id, selectionHash: review.selectionHash, content });
  await ci.exhibit("approve", review.id, "--remote", other.url);
  await agents[1].call("manage_flows", { action: "create", app: "acme/shop", name: "smoke", source: "command = 'true'" });

  const questions = [
    ["list_runs", {}, runs[0]],
    ["review_changes", { action: "list" }, review.id],
    ["review_changes", { action: "brief" }, "Is the fee meant?"],
    ["review_changes", { action: "approvals", id: review.id }, "approved"],
    ["review_changes", { action: "prepare_comment", id: review.id }, "Open the review"],
    ["query_history", {}, "checkout"],
    ["manage_flows", { action: "list", app: "acme/shop" }, "smoke"],
  ];
  for (const [tool, args, part] of questions) {
    const answers = [];
    for (const [at, { url }] of [one, other].entries()) {
      const reply = await agents[at].call(tool, args);
      answers.push(JSON.stringify({ ...reply, size: 0 }).replaceAll(url, ""));
    }
    assert.equal(answers[0], answers[1]);
    assert.ok(answers[0].includes(part), answers[0]);
  }
});

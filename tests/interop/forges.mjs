// Stand-ins for GitHub and GitLab, written from their API documentation, and a real Gitea. All are on the loopback address.
import { spawn } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import { buffer } from "node:stream/consumers";
import { listen, sandbox, which } from "./support.mjs";

/**
 * `routes` maps `METHOD path`, as a pattern, to what answers `[status, body, headers]`.
 * A test adds to `faults` what the next request that matches gets instead: such an answer, or `drop` to lose its reply.
 */
async function standIn(t, state, routes) {
  Object.assign(state, { faults: [], requests: [] });
  const server = http.createServer(async (request, response) => {
    const url = new URL(request.url, state.url);
    const line = `${request.method} ${url.pathname}`;
    const bytes = await buffer(request);
    const type = request.headers["content-type"] ?? "";
    const asked = { url, bytes, type, body: type.includes("json") && bytes.length ? JSON.parse(bytes) : null, token: request.headers.authorization?.split(" ")[1] };
    state.requests.push({ line, token: asked.token, at: Date.now() });

    const at = state.faults.findIndex(([pattern]) => pattern.test(line));
    const fault = at < 0 ? null : state.faults.splice(at, 1)[0][1];
    let answer = Array.isArray(fault) ? fault : null;
    for (const [pattern, handle] of Object.entries(routes)) {
      const match = new RegExp(`^${pattern}$`).exec(line);
      if (match && !answer) {
        answer = await handle(asked, ...match.slice(1));
      }
    }
    if (fault === "drop") {
      return response.destroy();
    }
    const [status, body, headers] = answer ?? [404, { message: "Not Found" }];
    response.writeHead(status, { "content-type": "application/json", ...headers });
    response.end(Buffer.isBuffer(body) ? body : JSON.stringify(body));
  });
  t.after(() => server.close().closeAllConnections());
  state.url = `http://127.0.0.1:${await listen(server)}`;
  return state;
}

function page(items, { searchParams }) {
  const [size, number] = [Math.min(100, searchParams.get("per_page") ?? 30), Number(searchParams.get("page") ?? 1)];
  const headers = number * size < items.length ? { link: `<http://elsewhere.invalid/?page=${number + 1}>; rel="next"` } : {};
  return [200, items.slice((number - 1) * size, number * size), headers];
}

/** The token `actions` is an app's, and any other is the user's of that name. */
export function github(t, more = {}) {
  const state = { head: null, comments: [], objects: new Map(), refs: new Map() };
  const keep = (object) => {
    const sha = createHash("sha1").update(JSON.stringify(object)).digest("hex");
    state.objects.set(sha, object);
    return [201, { sha }];
  };
  const isReachable = (sha, from) => from === sha || state.objects.get(from)?.parents.some((parent) => isReachable(sha, parent));
  const write = (comment, { body }) => {
    if (body.length > 65_536) {
      return [422, { message: "Validation Failed", errors: [{ message: "body is too long (maximum is 65536 characters)" }] }];
    }
    return [200, Object.assign(comment, { body })];
  };
  const repository = "(?:/api/v3)?/repos/acme/shop";
  const routes = {
    "GET /api/v3/user": ({ token }) => (token === "actions" ? [403, { message: "Resource not accessible by integration" }] : [200, { login: token }]),
    "POST /api/graphql": () => [200, { data: { viewer: { login: "github-actions[bot]" } } }],
    [`GET ${repository}/pulls`]: ({ url }) => page(url.searchParams.get("head") === "stranger:topic" ? [{ number: 7, head: { sha: state.head } }] : [], url),
    [`GET ${repository}/pulls/7`]: () => [200, { head: { sha: state.head } }],
    [`GET ${repository}/issues/7/comments`]: ({ url }) => page(state.comments, url),
    [`POST ${repository}/issues/7/comments`]: ({ token, body }) => {
      const comment = { id: state.comments.length + 1, user: { login: token === "actions" ? "github-actions[bot]" : token } };
      const [status, reply] = write(comment, body);
      return status === 200 && state.comments.push(comment) ? [201, reply] : [status, reply];
    },
    [`PATCH ${repository}/issues/comments/(\\d+)`]: ({ body }, id) => write(state.comments[id - 1], body),
    [`DELETE ${repository}/issues/comments/(\\d+)`]: (_, id) => Object.assign(state.comments[id - 1], { body: "" }) && [204, Buffer.alloc(0)],
    [`POST ${repository}/git/(?:blobs|trees|commits)`]: ({ body }) => keep(body),
    [`GET ${repository}/git/ref/(.*)`]: (_, name) => (state.refs.has(name) ? [200, { object: { sha: state.refs.get(name) } }] : null),
    [`GET ${repository}/git/matching-refs/(.*)`]: ({ url }, start) => page([...state.refs.keys()].filter((name) => name.startsWith(start)).map((name) => ({ ref: `refs/${name}` })), url),
    [`POST ${repository}/git/refs`]: ({ body }) => {
      const name = body.ref.slice("refs/".length);
      return state.refs.has(name) ? [422, { message: "Reference already exists" }] : state.refs.set(name, body.sha) && [201, {}];
    },
    [`PATCH ${repository}/git/refs/(.*)`]: ({ body }, name) => {
      const moves = body.force || isReachable(state.refs.get(name), body.sha);
      return moves ? state.refs.set(name, body.sha) && [200, {}] : [422, { message: "Update is not a fast forward" }];
    },
    [`DELETE ${repository}/git/refs/(.*)`]: (_, name) => state.refs.delete(name) && [204, Buffer.alloc(0)],
    "GET /acme/shop/raw/(\\w+)/(.*)": (_, commit, name) => {
      const isKept = [...state.refs.values()].some((head) => isReachable(commit, head));
      const entry = isKept && state.objects.get(state.objects.get(commit).tree).tree.find(({ path }) => path === name);
      return entry ? [200, Buffer.from(state.objects.get(entry.sha).content, "base64")] : null;
    },
    ...more,
  };
  return standIn(t, state, routes);
}

export function gitlab(t) {
  const state = { head: null, comments: [], uploads: new Map(), obeyed: [] };
  const write = (comment, { body }) => {
    state.obeyed.push(...(body.match(/^\/(approve|merge|close)\b/gm) ?? []));
    return Object.assign(comment, { body: body.trimEnd() });
  };
  const project = "/api/v4/projects/acme%2Fweb%2Fshop";
  return standIn(t, state, {
    "GET /api/v4/user": ({ token }) => [200, { username: token }],
    [`GET ${project}/merge_requests/7`]: () => [200, { sha: state.head }],
    [`GET ${project}/merge_requests/7/notes`]: ({ url }) => page(state.comments.toReversed(), url),
    [`POST ${project}/merge_requests/7/notes`]: ({ token, body }) => {
      state.comments.push(write({ id: state.comments.length + 1, author: { username: token } }, body));
      return [201, state.comments.at(-1)];
    },
    [`PUT ${project}/merge_requests/7/notes/(\\d+)`]: ({ body }, id) => [200, write(state.comments[id - 1], body)],
    [`POST ${project}/uploads`]: async ({ bytes, type }) => {
      const file = (await new Response(bytes, { headers: { "content-type": type } }).formData()).get("file");
      const url = `/uploads/${randomBytes(16).toString("hex")}/${file.name}`;
      state.uploads.set(url, Buffer.from(await file.arrayBuffer()));
      return [201, { url, full_path: `/-/project/1${url}` }];
    },
  });
}

/** A Gitea with the users `acme`, `bot` and `bystander`, whose password is `password`. */
export async function gitea(t) {
  const free = net.createServer();
  const port = await listen(free);
  free.close();
  const url = `http://127.0.0.1:${port}`;
  const box = sandbox();
  const settings = {
    server: { HTTP_ADDR: "127.0.0.1", HTTP_PORT: port, ROOT_URL: url, DISABLE_SSH: true, OFFLINE_MODE: true },
    database: { DB_TYPE: "sqlite3", PATH: box.path("gitea.db") },
    security: { INSTALL_LOCK: true, PASSWORD_HASH_ALGO: "pbkdf2" },
    cron: { ENABLED: false },
    "cron.update_checker": { ENABLED: false },
    actions: { ENABLED: false },
  };
  const sections = Object.entries(settings).map(([name, keys]) => `[${name}]\n${Object.entries(keys).map((pair) => pair.join(" = ")).join("\n")}`);
  box.write("app.ini", ["I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true", ...sections].join("\n"));
  const flags = ["--work-path", box.cwd, "--config", box.path("app.ini")];
  await box.sh(`gitea ${flags.join(" ")} migrate`);
  for (const name of ["acme", "bot", "bystander"]) {
    await box.sh(`gitea ${flags.join(" ")} admin user create --username ${name} --password password --email ${name}@example.com --must-change-password=false`);
  }
  const child = spawn(which("gitea"), [...flags, "web"], { cwd: box.cwd, env: box.env, stdio: "ignore" });
  t.after(() => child.kill("SIGKILL") && once(child, "exit"));
  await box.sh(`curl -fs --retry 60 --retry-delay 1 --retry-all-errors ${url}/api/healthz`);

  const ask = async (user, path, body, method = body ? "POST" : "GET") => {
    const headers = { Authorization: `Basic ${btoa(`${user}:password`)}`, "Content-Type": "application/json" };
    const response = await fetch(`${url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
    if (!response.ok) {
      throw new Error(`${path}: ${await response.text()}`);
    }
    return response.status === 204 ? null : response.json();
  };
  return { url, ask };
}

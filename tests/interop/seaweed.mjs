// A real S3 server on the loopback address, behind a proxy that counts and can interfere.
import { spawn } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { listen, sandbox, which } from "./support.mjs";

const [KEY, SECRET] = ["interop", "interop-secret"];

async function freePorts(count) {
  const servers = Array.from({ length: count }, () => net.createServer());
  const ports = await Promise.all(servers.map(listen));
  servers.forEach((server) => server.close());
  return ports;
}

export async function seaweed() {
  const box = sandbox();
  const identity = { name: KEY, credentials: [{ accessKey: KEY, secretKey: SECRET }], actions: ["Admin", "Read", "Write", "List"] };
  box.write("s3.json", JSON.stringify({ identities: [identity] }));
  const names = ["master", "volume", "filer", "s3"].flatMap((part) => [`${part}.port`, `${part}.port.grpc`]);
  const ports = await freePorts(names.length);
  const flags = [
    ...names.map((name, at) => `-${name}=${ports[at]}`),
    ...["-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3", "-s3.config=s3.json"],
    ...["-s3.port.iceberg=0", "-master.volumeSizeLimitMB=256", "-volume.max=64"],
  ];
  const port = ports[names.indexOf("s3.port")];
  let child;
  let hold;
  const s3 = {
    requests: 0,
    bytes: 0,
    /** Return true from this to lose the reply to a request that the server has carried out. */
    onReply: () => false,
    /** Holds back the next request that `matches`, and then gives the function that lets it go. */
    holdOnce: (matches) => new Promise((arrived) => (hold = { matches, arrived })),
    curl: (key, more = "") => box.sh(`curl -fsS --aws-sigv4 aws:amz:us-east-1:s3 -u ${KEY}:${SECRET} -H x-amz-content-sha256:UNSIGNED-PAYLOAD ${more} 'http://127.0.0.1:${port}/evidence${key}'`),
    keys: async (prefix) => [...(await s3.curl(`?prefix=${encodeURIComponent(prefix)}`)).matchAll(/<Key>(.*?)<\/Key>/g)].map((match) => `/${match[1]}`),
    async start() {
      child = spawn(which("weed"), ["server", ...flags], { cwd: box.cwd, env: box.env, stdio: "ignore" });
      for (let tries = 0; ; tries++) {
        await s3.curl("", "-X PUT").catch(() => {});
        const failure = await s3.curl("/probe", "-m 20 -T s3.json").then(() => null, (error) => error);
        if (!failure) return;
        if (tries === 120) throw failure;
        await sleep(500);
      }
    },
    async stop() {
      if (child.kill("SIGKILL")) await once(child, "exit");
    },
    async close() {
      proxy.close();
      await s3.stop();
    },
  };
  const proxy = http.createServer(async (request, response) => {
    s3.requests++;
    if (hold?.matches(request)) {
      const { arrived } = hold;
      hold = undefined;
      await new Promise(arrived);
    }
    const { method, headers, url: path } = request;
    const onward = http.request({ host: "127.0.0.1", port, method, headers, path }, (reply) => {
      if (s3.onReply(request)) return response.destroy();
      reply.on("data", (chunk) => (s3.bytes += chunk.length)).on("error", () => response.destroy());
      reply.pipe(response.writeHead(reply.statusCode, reply.headers));
    });
    request.pipe(onward.on("error", () => response.destroy()));
  });
  const endpoint = `http://127.0.0.1:${await listen(proxy)}`;
  s3.env = (prefix) => ({ EXHIBIT_REMOTE: `s3://evidence/${prefix}`, AWS_ENDPOINT_URL: endpoint, AWS_ACCESS_KEY_ID: KEY, AWS_SECRET_ACCESS_KEY: SECRET });
  s3.measure = async (work) => {
    const { requests, bytes } = s3;
    const reply = await work();
    return { reply, requests: s3.requests - requests, bytes: s3.bytes - bytes };
  };
  await s3.start().catch((error) => s3.close().then(() => Promise.reject(error)));
  return s3;
}

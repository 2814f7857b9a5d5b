import assert from "node:assert/strict";
import { execFile, spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after } from "node:test";
import { fileURLToPath } from "node:url";

export const repository = fileURLToPath(new URL("../..", import.meta.url));
export const shop = path.join(repository, "examples/shop");

const temporary = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "exhibit-interop-")));
after(() => fs.rmSync(temporary, { recursive: true, force: true }));

/** The path of a program. A test that lacks one fails, and says which. */
export function which(program) {
  const found = spawnSync("sh", ["-c", `command -v ${program}`], { encoding: "utf8" }).stdout.trim();
  return found || assert.fail(`${program} is not installed; tests/interop/run installs it`);
}

export const chromiumOptions = () => ({
  executablePath: which("chromium"),
  args: ["gpu", "quic", "background-networking", "component-update", "sync"].map((what) => `--disable-${what}`),
});

/** A working directory with a home and a store of its own, and next to no environment. */
export function sandbox(variables = {}) {
  const home = fs.mkdtempSync(path.join(temporary, "box-"));
  const cwd = path.join(home, "work");
  fs.mkdirSync(cwd);
  const env = { PATH: process.env.PATH, HOME: home, EXHIBIT_STORE: path.join(home, "store"), ...variables };
  for (const role of ["AUTHOR", "COMMITTER"]) {
    Object.assign(env, { [`GIT_${role}_NAME`]: "test", [`GIT_${role}_EMAIL`]: "test@example.com" });
  }
  const attempt = (program, words, more = {}) =>
    new Promise((resolve) => {
      execFile(program, words, { cwd, env: { ...env, ...more }, maxBuffer: 1 << 28 }, (error, stdout, stderr) =>
        resolve({ exit: error?.code ?? 0, stdout, stderr }),
      );
    });
  const box = {
    cwd,
    env,
    attempt,
    path: (name) => path.resolve(cwd, name),
    read: (name) => fs.readFileSync(box.path(name), "utf8"),
    write(name, content) {
      fs.mkdirSync(path.dirname(box.path(name)), { recursive: true });
      fs.writeFileSync(box.path(name), content);
    },
    async sh(script, more) {
      const { exit, stdout, stderr } = await attempt("bash", ["-eo", "pipefail", "-c", script], more);
      assert.equal(exit, 0, `${script}\n${stdout.slice(-3000)}${stderr.slice(-3000)}`);
      return stdout.trim();
    },
    /** The reply of `exhibit`, with its exit code. */
    async reply(...words) {
      const { exit, stdout } = await attempt("exhibit", ["--json", ...words]);
      return { exit, ...JSON.parse(stdout) };
    },
    async exhibit(...words) {
      const reply = await box.reply(...words);
      assert.equal(reply.exit, 0, JSON.stringify(reply));
      return reply;
    },
  };
  return box;
}

/** A sandbox that can install packages: it has this machine's variables and caches, and a store of its own. */
export function installingSandbox(variables = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(EXHIBIT_|NODE_TEST_|GITHUB_|CI$)/.test(name));
  return sandbox({ ...Object.fromEntries(inherited), ...variables });
}

/** Writes `files`, runs `install`, and commits what is not ignored as the base of a new branch. */
export async function startBranch(box, files, install = ":") {
  for (const [name, content] of Object.entries(files)) {
    box.write(name, typeof content === "string" ? content : JSON.stringify(content));
  }
  await box.sh(`git init -qb main; ${install}; git add -A; git commit -qm base; git checkout -qb topic`);
}

/** Commits `edit`, reviews the branch, and returns the reply with its findings. */
export async function reviewEdit(box, edit, ...flags) {
  await box.sh(`${edit}; git commit -qam edit --allow-empty`);
  const reply = await box.exhibit("review", ...flags);
  const findings = JSON.parse(fs.readFileSync(path.join(reply.directory, "findings.json"), "utf8"));
  fs.rmSync(reply.directory, { recursive: true });
  return { ...reply, findings };
}

/** Starts a server on a free port of the loopback address, and returns the port. */
export function listen(server) {
  return new Promise((resolve) => server.listen(0, "127.0.0.1", () => resolve(server.address().port)));
}

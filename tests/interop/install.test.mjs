// Installed outside the checkout, it does the main job and serves MCP with all that it needs built in.
import assert from "node:assert/strict";
import { test } from "node:test";
import { repository, sandbox, shop } from "./support.mjs";

// With the dependencies that the tests have built, so that both are quick.
const INSTALL = `cargo install --profile test --locked --root installed --target-dir '${repository}/target'`;
const building = () => sandbox(Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("EXHIBIT_"))));

async function works(box) {
  const exhibit = `PATH=/usr/bin:/bin installed/bin/exhibit`;
  assert.match(await box.sh(`${exhibit} compare '${shop}/base' '${shop}/head' --export review; ${exhibit} verify review`), /^5 new failures/);
  const _meta = { "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {} };
  const REQUEST = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "get_guide", _meta } });
  assert.match(await box.sh(`echo "$REQUEST" | ${exhibit} mcp`, { REQUEST }), /review_changes/);
}

test("from its packages", async () => {
  const box = building();
  await box.sh(`cargo package --workspace --locked --allow-dirty --no-verify --manifest-path '${repository}/Cargo.toml' --target-dir packed
    for crate in packed/package/*.crate; do tar -xf $crate; done
    for name in cas evidence capture diff review export service server; do
      patches+=(--config "patch.crates-io.exhibit-$name.path='$(echo $PWD/exhibit-$name-*)'")
    done
    cargo update --workspace "\${patches[@]}" --manifest-path exhibit-[0-9]*/Cargo.toml
    ${INSTALL} "\${patches[@]}" --path exhibit-[0-9]*; rm -r exhibit-*`);
  await works(box);
});

test("from a Git URL", async () => {
  const box = building();
  await box.sh(`${INSTALL} --git 'file://${repository}'`);
  await works(box);
});

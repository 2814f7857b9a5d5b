// A real OpenID provider on the loopback address, whose keys a test can rotate and sign with.
import { randomUUID } from "node:crypto";
import http from "node:http";
import { SignJWT, exportJWK, generateKeyPair } from "jose";
import Provider from "oidc-provider";
import { listen } from "./support.mjs";

export async function newKey(alg) {
  const { privateKey } = await generateKeyPair(alg, { extractable: true });
  const kid = randomUUID();
  return {
    jwk: { ...(await exportJWK(privateKey)), kid, alg, use: "sig" },
    sign: (claims, header = {}) => new SignJWT(claims).setProtectedHeader({ alg, kid, ...header }).sign(privateKey),
  };
}

/** It answers once `configure` has told it of its keys and clients. */
export async function startIssuer() {
  let answer;
  const server = http.createServer((request, response) => answer(request, response));
  const url = `http://127.0.0.1:${await listen(server)}`;
  return {
    url,
    close: () => server.close().closeAllConnections(),
    configure(keys, clients) {
      const provider = new Provider(url, {
        clients,
        jwks: { keys: keys.map((key) => key.jwk) },
        cookies: { keys: ["interop"] },
        scopes: ["openid", "offline_access", "read", "annotate", "write", "approve"],
        pkce: { required: () => true },
        features: {
          registration: { enabled: true },
          resourceIndicators: {
            enabled: true,
            getResourceServerInfo: (context, audience) => ({ audience, scope: "read annotate write approve", accessTokenFormat: "jwt" }),
          },
        },
      });
      answer = provider.callback();
    },
  };
}

/** Fills in the provider's own forms. */
export async function signIn(page, login) {
  await page.fill("[name=login]", login);
  await page.fill("[name=password]", "any");
  await page.getByRole("button", { name: "Sign-in" }).click();
  await page.getByRole("button", { name: "Continue" }).click();
}

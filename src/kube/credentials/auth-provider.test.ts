import { expect, test } from "vitest";
import { askProvider } from "./auth-provider.js";

const providerOf = (name, script) => ({
  name,
  config: { "cmd-path": "sh", "cmd-args": `-c '${script}'`, "token-key": "{.a}", "expiry-key": "{.b}" },
});

test.for(["gcp", "azure"])("the command of %s gives a token, and no variable keeps it", async (name) => {
  const provider = providerOf(name, String.raw`echo "{\"a\":\"s3cret\",\"b\":\"2201-01-01T00:00:00Z\"}"`);
  expect(await askProvider(provider, false)).toEqual({ token: "s3cret", expiresAt: Date.UTC(2201, 0) });
  expect(Object.values(process.env).join()).not.toContain("s3cret");
});

test.for(["gcp", "azure"])(
  "a command of %s that hangs lets timers run, and ends with the signal",
  async (name) => {
    const provider = providerOf(name, String.raw`sleep 3; echo "{\"a\":\"late\"}"`);
    await expect(askProvider(provider, false, AbortSignal.timeout(200))).rejects.toThrow("gave no token");
  },
);

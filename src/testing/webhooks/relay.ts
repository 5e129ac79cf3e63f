import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import { waitFor } from "../wait-for.js";

export interface Relay {
  readonly url: string;
  close(): void;
}

/** Makes an address that can be registered before the server behind it listens, and that outlasts that server. */
export async function startRelay(findPort: () => Promise<number | undefined> | undefined): Promise<Relay> {
  const server = createServer({ noDelay: true }, async (socket) => {
    socket.on("error", () => {});
    const port = await findPort();
    if (port) pipeline(socket, connect({ host: "127.0.0.1", port, noDelay: true }), socket, () => {});
    else socket.destroy();
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return { url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`, close: () => server.close() };
}

/** Resolves with a loopback port once it takes connections, or with nothing if `over` fires first. */
export function whenListening(port: number, over: AbortSignal): Promise<number | undefined> {
  const listens = async (): Promise<true> => {
    if (over.aborted) return true;
    const socket = connect({ host: "127.0.0.1", port });
    await once(socket, "connect").finally(() => socket.destroy());
    return true;
  };
  return waitFor(listens).then(
    () => (over.aborted ? undefined : port),
    () => undefined,
  );
}

import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

/** A client's TCP connection. Faults act here, below TLS, so that HTTP/2's pings suffer them too. */
export class Link {
  readonly id: number;
  readonly #client: Socket;
  readonly #server: Socket;
  #silent = false;

  constructor(id: number, client: Socket, server: Socket) {
    this.id = id;
    this.#client = client;
    this.#server = server;
    client.pipe(server).pipe(client);
    client.on("error", () => {}).on("close", () => server.destroy());
    server.on("error", () => this.#silent || client.destroy());
  }

  /** The port from which the server sees this connection come. */
  get port(): number | undefined {
    return this.#server.localPort;
  }

  reset(): void {
    if (!this.#client.destroyed) this.#client.resetAndDestroy();
  }

  /** Drops all data in both directions, and closes only when the client does. */
  silence(): void {
    this.#silent = true;
    this.#client.unpipe().resume();
    this.#server.unpipe().resume();
  }
}

export interface Relay {
  readonly port: number;
  readonly open: ReadonlySet<Link>;
  /** How many connections it has ever accepted. */
  readonly total: number;
  close(): Promise<void>;
}

/** Passes TCP connections on to a loopback port. */
export async function startRelay(target: number): Promise<Relay> {
  const open = new Set<Link>();
  let total = 0;
  const server = createServer({ noDelay: true }, (client) => {
    const link = new Link(++total, client, connect({ host: "127.0.0.1", port: target, noDelay: true }));
    open.add(link);
    client.on("close", () => open.delete(link));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    port: (server.address() as AddressInfo).port,
    open,
    get total() {
      return total;
    },
    async close() {
      for (const link of open) link.reset();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}

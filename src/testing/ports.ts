import { randomInt } from "node:crypto";
import { createServer, type Server } from "node:net";

// Below the range from which Linux and macOS serve port 0 and outgoing connections.
const FIRST_PORT = 20_000;
const BLOCKS = 2_400;
const BLOCK_SIZE = 4;
const HOST = "127.0.0.1";

export interface Ports {
  readonly numbers: readonly [number, number, number];
  release(): Promise<void>;
}

/**
 * Reserves a block of loopback ports by listening on its first. Test files that run in parallel
 * therefore never pick the same ports, even while a server restarts, and a crash frees the block.
 */
export async function reservePorts(): Promise<Ports> {
  const start = randomInt(BLOCKS);
  for (let step = 0; step < BLOCKS; step++) {
    const first = FIRST_PORT + ((start + step) % BLOCKS) * BLOCK_SIZE;
    const lock = await listen(first, HOST);
    if (!lock) continue;
    const numbers = [first + 1, first + 2, first + 3] as const;
    const probes = await Promise.all(numbers.map((port) => isFree(port, HOST)));
    if (probes.every(Boolean)) return { numbers, release: () => close(lock) };
    await close(lock);
  }
  throw new Error(`No loopback ports are free from ${FIRST_PORT} to ${FIRST_PORT + BLOCKS * BLOCK_SIZE}.`);
}

/** Whether a server could listen there now. */
export async function isFree(port: number, host: string | undefined): Promise<boolean> {
  const server = await listen(port, host);
  await close(server);
  return server !== undefined;
}

function listen(port: number, host: string | undefined): Promise<Server | undefined> {
  return new Promise((resolve, reject) => {
    const server = createServer((socket) => socket.destroy()).unref();
    server.once("error", (error: NodeJS.ErrnoException) =>
      error.code === "EADDRINUSE" ? resolve(undefined) : reject(error),
    );
    server.listen({ port, host, exclusive: true }, () => resolve(server));
  });
}

function close(server: Server | undefined): Promise<void> {
  return new Promise((resolve) => (server ? server.close(() => resolve()) : resolve()));
}

import { once } from "node:events";
import { createServer as createHttpServer, type RequestListener } from "node:http";
import { createServer as createHttpsServer, request, type ServerOptions } from "node:https";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";

export const PROXY_LOGIN = "me:p@ss/s3cret";
export const PROXY_LOGIN_IN_URL = "me:p%40ss%2Fs3cret";

/** What may stand between a client and an API server, all on loopback. Each method returns a port. */
export class Servers {
  /** Each tunnel that a proxy gave, as `host:port` in the client's own words. */
  readonly tunnels: string[] = [];
  readonly #servers: Server[] = [];
  readonly #sockets = new Set<Socket>();
  /** The only places that a proxy connects to, as `address port`. */
  readonly #places = new Set<string>();
  readonly #api: { url: string; ca: string };

  constructor(url: string, ca: string) {
    this.#api = { url, ca };
    this.#places.add(`127.0.0.1 ${new URL(url).port}`);
  }

  /** Passes requests on to the API server. Without `tls` it speaks plain HTTP. */
  gateway(tls?: ServerOptions, { host = "127.0.0.1", prefix = "", token = "" } = {}): Promise<number> {
    const listener: RequestListener = (incoming, response) => {
      const { url = "", method } = incoming;
      if (!url.startsWith(`${prefix}/api`)) return void response.writeHead(404).end();
      const { host: _, ...given } = incoming.headers;
      const headers = token ? { authorization: `Bearer ${token}`, ...given } : given;
      const onward = request(this.#api.url + url.slice(prefix.length), { method, headers, ca: this.#api.ca });
      onward.on("response", (answer) => {
        response.writeHead(answer.statusCode, answer.headers).flushHeaders();
        answer.on("error", () => response.destroy()).pipe(response);
      });
      onward.on("error", () => response.destroy());
      response.on("close", () => onward.destroy());
      incoming.pipe(onward);
    };
    return this.listen(tls ? createHttpsServer(tls, listener) : createHttpServer(listener), host);
  }

  /** A proxy that knows CONNECT alone. */
  httpProxy({
    tls = undefined as ServerOptions | undefined,
    login = false,
    refusal = 0,
    host = "127.0.0.1",
  } = {}) {
    const refuse: RequestListener = (_, response) => response.writeHead(405).end();
    const server = tls ? createHttpsServer(tls, refuse) : createHttpServer(refuse);
    server.on("connect", ({ url, headers }, socket) => {
      socket.on("error", () => {});
      const isLoggedIn = !login || headers["proxy-authorization"] === `Basic ${btoa(PROXY_LOGIN)}`;
      const code = refusal || (isLoggedIn ? 200 : 407);
      socket.write(`HTTP/1.1 ${code} Proxy\r\n\r\n`);
      if (code === 200) this.#tunnel(socket, url);
      else socket.end();
    });
    return this.listen(server, host);
  }

  /** SOCKS 5, by RFC 1928 and 1929. */
  socksProxy({ login = false, host = "127.0.0.1" } = {}): Promise<number> {
    const serve = async (socket: Socket): Promise<unknown> => {
      const take = async (size: number): Promise<Buffer> => {
        for (;;) {
          const bytes = size === 0 ? Buffer.alloc(0) : socket.read(size);
          if (bytes) return bytes;
          await once(socket, "readable");
        }
      };
      const takeCounted = async () => take((await take(1))[0]);
      await take(1);
      await takeCounted();
      socket.write(Buffer.of(5, login ? 2 : 0));
      if (login) {
        await take(1);
        if (`${await takeCounted()}:${await takeCounted()}` !== PROXY_LOGIN)
          return socket.end(Buffer.of(1, 1));
        socket.write(Buffer.of(1, 0));
      }
      const takeHost = {
        1: async () => (await take(4)).join("."),
        3: takeCounted,
        4: async () => new URL(`http://[${(await take(16)).toString("hex").match(/.{4}/g).join(":")}]`).host,
      }[(await take(4))[3]];
      const target = `${await takeHost()}:${(await take(2)).readUInt16BE()}`;
      socket.write(Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0));
      return this.#tunnel(socket, target);
    };
    return this.listen(
      createServer((socket) => void serve(socket).catch(() => socket.destroy())),
      host,
    );
  }

  /** Gives this token for any refresh token. */
  oidcIssuer(idToken: string): Promise<number> {
    const listener: RequestListener = ({ headers }, response) => {
      const answer = { token_endpoint: `http://${headers.host}/token`, access_token: "a", id_token: idToken };
      response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(answer));
    };
    return this.listen(createHttpServer(listener));
  }

  async listen(server: Server, host = "127.0.0.1"): Promise<number> {
    this.#servers.push(server);
    server.on("connection", (socket) => this.#sockets.add(socket.on("error", () => {})));
    await once(server.listen(0, host), "listening");
    const { port } = server.address() as AddressInfo;
    this.#places.add(`${host} ${port}`);
    return port;
  }

  stop(): void {
    for (const server of this.#servers) server.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  #tunnel(socket: Socket, target: string): void {
    const port = Number(target.split(":").at(-1));
    const host = target.startsWith("[") ? "::1" : "127.0.0.1";
    if (!this.#places.has(`${host} ${port}`)) return void socket.destroy();
    this.tunnels.push(target);
    const onward = connect(port, host).on("error", () => socket.destroy());
    socket.on("close", () => onward.destroy());
    socket.pipe(onward).pipe(socket);
  }
}

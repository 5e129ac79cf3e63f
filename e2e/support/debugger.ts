import { once } from "node:events";
import { SourceMap } from "node:module";
import { WebSocket } from "ws";
import { waitFor } from "../../src/testing/index.js";

/** Attaches to the inspector on a loopback port, as an editor does. */
export async function attachDebugger(port) {
  const [target] = await waitFor(async () => (await fetch(`http://127.0.0.1:${port}/json/list`)).json());
  const socket = new WebSocket(target.webSocketDebuggerUrl);
  const messages = [];
  socket.addEventListener("message", ({ data }) => messages.push(JSON.parse(data)));
  const closed = once(socket, "close");
  await once(socket, "open");

  let lastId = 0;
  async function send(method, params = {}) {
    const id = ++lastId;
    socket.send(JSON.stringify({ id, method, params }));
    const { result, error } = await waitFor(() => messages.find((message) => message.id === id));
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }
  const event = async (method, matches) =>
    (await waitFor(() => messages.find((each) => each.method === method && matches(each.params)))).params;
  await send("Debugger.enable");

  /** Sets a breakpoint on a line of a source file, counted from 1, by way of its inline source map. */
  async function breakAt(file, line) {
    const script = await event("Debugger.scriptParsed", ({ url }) => url.endsWith(file));
    const map = new SourceMap(JSON.parse(Buffer.from(script.sourceMapURL.split("base64,")[1], "base64")));
    const lines = Array.from({ length: script.endLine + 1 }, (_, index) => index);
    const lineNumber = lines.find((index) => map.findEntry(index, 1000).originalLine === line - 1);
    const location = { scriptId: script.scriptId, lineNumber };
    const { breakpointId } = await send("Debugger.setBreakpoint", { location });
    return {
      /** Waits for the breakpoint to be hit, and evaluates the expression there. */
      async valueOf(expression) {
        const paused = await event("Debugger.paused", (each) => each.hitBreakpoints?.includes(breakpointId));
        const { callFrameId } = paused.callFrames[0];
        return (await send("Debugger.evaluateOnCallFrame", { callFrameId, expression })).result.value;
      },
      async removeAndResume() {
        await send("Debugger.removeBreakpoint", { breakpointId });
        await send("Debugger.resume");
      },
    };
  }
  return { send, breakAt, closed };
}

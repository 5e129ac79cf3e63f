/** Where `kubectl exec` and `port-forward` come from. A mesh's proxy uses others of 127/8 for anyone's requests. */
const LOCAL_PEERS = ["127.0.0.1", "::1", "::ffff:127.0.0.1"];
/** With any port, since `port-forward` may listen on another than ours. */
const LOCAL_HOST = /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i;

/**
 * Whether a request comes from this machine and was meant for it. A web page can have its own name resolve to
 * 127.0.0.1, and a browser there then connects from that address. Only `Host` gives such a request away.
 */
export function isLocalRequest(peer = "", host = ""): boolean {
  return LOCAL_PEERS.includes(peer) && LOCAL_HOST.test(host);
}

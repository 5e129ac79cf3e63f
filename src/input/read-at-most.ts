/** All of a stream, or `undefined` as soon as it passes the limit. A pipe has no size to ask for. */
export async function readAtMost(
  stream: AsyncIterable<Buffer>,
  limitMiB: number,
): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > limitMiB * 2 ** 20) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

const FRAME = /^ {4}at /;
/** A frame in Node, in a package, or with no file, as that of `Array.map`. */
const NOT_THE_USERS = /[( ]node:|[\\/]node_modules[\\/]|(?<!:\d+)\)$/;

/** The file of this module, as frames spell it. */
const OWN_FILE = /^ {4}at (?:.*? \()?(?:file:\/\/)?(.*):\d+:\d+\)?$/m.exec(new Error().stack ?? "")?.[1];
/** What the frames of oncrd have in common: its folder, or the bundle, whose source map names only the user's files. */
const OWN_PLACE = OWN_FILE?.replace(/telemetry[\\/]frames\.[jt]s$/, "");

/** The same stack with the user's frames on top. Both those and the rest keep their order. */
export function withUsersFramesFirst(stack: string, ownPlace = OWN_PLACE): string {
  const lines = stack.split("\n");
  const frames = lines.splice(lines.findLastIndex((line) => !FRAME.test(line)) + 1);
  const isUsers = (frame: string): boolean =>
    !NOT_THE_USERS.test(frame) && !(ownPlace && frame.includes(ownPlace));
  return [...lines, ...frames.filter(isUsers), ...frames.filter((frame) => !isUsers(frame))].join("\n");
}

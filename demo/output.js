const COLORS = { running: 32, waiting: 33, failed: 31 };

const styled = (code, text) => (code && process.stdout.hasColors?.() ? `\x1b[${code}m${text}\x1b[0m` : text);
export const dim = (text) => styled(2, text);

/** A controller's row of the status, after what caused it and before how long it took. */
export function printState(cause, { name, state, reason = "" }, milliseconds) {
  const color = (text) => text.replace(state, styled(COLORS[state], state));
  print(cause, name, color(`${state} ${reason}`.padEnd(24)), milliseconds);
}

/** Something that a controller did. */
export function printWork(cause, name, work, milliseconds) {
  print(cause, name, work.padEnd(24), milliseconds);
}

function print(cause, name, outcome, milliseconds) {
  const time = milliseconds === undefined ? "" : dim(`${Math.round(milliseconds)} ms`.padStart(7));
  console.log(`${cause.padEnd(30)} ${name.padEnd(19)} ${outcome} ${time}`.trimEnd());
}

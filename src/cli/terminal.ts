import { styleText } from "node:util";
import { escapeControls } from "../telemetry/logger.js";
import { shorten } from "./wording/text.js";

/** What the text for a terminal depends on. */
export interface Display {
  readonly now: number;
  readonly colors: boolean;
}

export type Color = "red" | "green" | "yellow" | "blue" | "magenta" | "cyan" | "gray";
export type Cell = string | { readonly text: string; readonly color: Color | undefined };

/** One very long name should not push every row's columns off the screen. */
const WIDEST_COLUMN = 80;

export function displayAt(now: number): Display {
  return { now, colors: Boolean(process.stdout.isTTY) && process.stdout.hasColors() };
}

/** Any text, as one line that cannot steer a terminal. */
export function plain(text: string): string {
  return escapeControls(shorten(text));
}

export function colored(text: string, color: Color | undefined, { colors }: Display): string {
  return colors && color ? styleText(color, text, { validateStream: false }) : text;
}

/** Lines whose columns line up. Cells may hold any text. */
export function formatColumns(rows: readonly (readonly Cell[])[], display: Display): string[] {
  const widths: number[] = [];
  const safe = rows.map((cells) =>
    cells.map((cell, column) => {
      const { text, color } = typeof cell === "string" ? { text: cell, color: undefined } : cell;
      const shown = plain(text);
      widths[column] = Math.max(widths[column] ?? 0, shown.length > WIDEST_COLUMN ? 0 : shown.length);
      return { shown, color };
    }),
  );
  return safe.map((cells) =>
    cells
      .map(({ shown, color }, column) => {
        const padding = " ".repeat(Math.max(0, (widths[column] ?? 0) - shown.length));
        return colored(shown, color, display) + padding;
      })
      .join("   ")
      .trimEnd(),
  );
}

/** Indented, and with the controls escaped that JSON allows raw. */
export function formatJson(document: unknown): string {
  return JSON.stringify(document, null, 2).split("\n").map(escapeControls).join("\n");
}

/** As one word of a shell's command line, in quotes if it needs them. */
export function shellWord(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

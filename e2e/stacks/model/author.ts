import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { idOf, KINDS } from "./cluster.js";
import { FORMATS, idsIfComplete, SLIPS } from "./texts.js";

/** "" is the top level. */
export const FOLDERS = ["web", "api", "jobs", "base", ""];
/** What a volume may have before it is filled. */
const LITTER = [[], ["..data/x.yaml"], ["lost+found/x"], ["README.md"], ["web/.keep", "api/docs/README"]];

/**
 * Edits a real directory, and keeps an account of what each file is meant to hold. That account is the
 * oracle: it comes from the edits, and never from reading the files as the operator does.
 */
export class Author {
  readonly directory: string;
  readonly #root: string;
  #files = [];
  #count = 0;
  #unmounted: string | undefined;

  constructor(root: string) {
    this.#root = root;
    this.directory = join(root, "stacks");
    fs.mkdirSync(this.directory);
  }

  /** Says which file still means the object. */
  whoMeans(id: string, stack: string | undefined): string | undefined {
    // Outside a subfolder, a file that is cut short cannot be told from another tool's.
    const isTold = ({ folder, cut }) => folder !== "" || cut === undefined || cut.includes(id.split("/")[2]);
    const file = this.#files.find((each) => each.objects.map(idOf).includes(id) && isTold(each));
    // Nothing shows that an object of another stack has moved into a subfolder that is not filled yet.
    if (file?.folder && file.folder === this.#unmounted && file.folder !== stack) return undefined;
    return file && join(file.folder, file.name);
  }

  get ids(): string[] {
    return this.#files.flatMap(({ objects }) => objects.map(idOf));
  }

  addFile({ folder, format, n }): void {
    const objects = Array.from({ length: 1 + (n % 3) }, (_, index) => this.#newObject((n >> 2) + index));
    const file = { folder: folder || "web", name: this.#newName(), format, objects };
    this.#files.push(file);
    this.#write(file);
  }

  removeObject({ file, n }): void {
    this.#with(file, (from) => {
      from.objects.splice(n % from.objects.length, 1);
      this.#write(from);
    });
  }

  renameObject({ file, n }): void {
    this.#with(file, (within) => {
      within.objects.splice(n % within.objects.length, 1, this.#newObject(n));
      this.#write(within);
    });
  }

  /** Into a new file, so that no broken text is there both before and after. */
  moveObject({ file, folder, format, n }): void {
    this.#with(file, (from) => {
      const objects = from.objects.splice(n % from.objects.length, 1);
      this.#files.push({ folder, name: this.#newName(), format, objects });
      for (const each of [from, this.#files.at(-1)]) this.#write(each);
    });
  }

  removeFile({ file }): void {
    this.#with(file, (gone) => {
      fs.rmSync(this.#pathOf(gone));
      this.#files = this.#files.filter((each) => each !== gone);
    });
  }

  moveFile({ file, folder }): void {
    this.#with(file, (moved) => {
      const from = this.#pathOf(moved);
      moved.folder = folder;
      fs.renameSync(from, this.#place(this.#pathOf(moved)));
    });
  }

  removeFolder({ folder }): void {
    if (!folder || !fs.existsSync(this.#at(folder))) return;
    this.#setAside(this.#at(folder));
    this.#files = this.#files.filter((each) => each.folder !== folder);
  }

  renameFolder({ file, folder: to }): void {
    this.#with(file, ({ folder: from }) => {
      if (!from || fs.existsSync(this.#at(to))) return;
      fs.renameSync(this.#at(from), this.#at(to));
      for (const each of this.#files) if (each.folder === from) each.folder = to;
    });
  }

  slip({ file, slip, n }): void {
    this.#with(file, (each) => each.objects.length > 0 && this.#write(each, SLIPS[slip](textOf(each), n)));
  }

  truncate({ file, n }): void {
    this.#with(file, (each) => {
      const cut = textOf(each).slice(0, n % textOf(each).length);
      // A writer may have reserved the whole length first.
      const zeros = "\0".repeat(n % 7 === 0 ? textOf(each).length - cut.length : 0);
      // What is a complete file by itself cannot be told from an edit.
      const left = !zeros && idsIfComplete(cut);
      if (left) each.objects = each.objects.filter((object) => left.includes(idOf(object)));
      this.#write(each, cut + zeros);
      each.cut = cut;
    });
  }

  makeUnreadable({ file, n }): void {
    this.#with(file, (each) => {
      this.#write(each);
      const path = this.#pathOf(each);
      if (n % 2) return fs.truncateSync(path, 2 ** 30);
      fs.rmSync(path);
      fs.symlinkSync("nowhere", path);
    });
  }

  repair({ file }): void {
    this.#with(file, (each) => this.#write(each));
  }

  /** Puts a volume that is not filled yet in the place of a folder. Returns what fills it. */
  unmount({ folder, n }): () => void {
    const path = this.#at(folder);
    if (!fs.existsSync(path)) return () => {};
    const aside = this.#setAside(path);
    fs.mkdirSync(path);
    this.#unmounted = folder;
    for (const each of LITTER[n % LITTER.length]) fs.writeFileSync(this.#place(join(path, each)), "x");
    return () => {
      this.#setAside(path);
      fs.renameSync(aside, path);
      this.#unmounted = undefined;
    };
  }

  /** Leaves every file whole and in a stack, and no folder without one. Returns the stacks. */
  tidy(): string[] {
    this.addFile({ folder: "last", format: "documents", n: 0 });
    for (const [file, each] of this.#files.toReversed().entries()) {
      this.moveFile({ file, folder: each.folder || "last" });
      this.#write(each);
    }
    const used = new Set(this.#files.map(({ folder }) => folder));
    for (const folder of FOLDERS) if (!used.has(folder)) this.removeFolder({ folder });
    return [...used];
  }

  /** Counts from the newest, so that edits in a row tend to meet. */
  #with(index: number, edit: (file) => unknown): void {
    const file = this.#files.at(-1 - (index % this.#files.length));
    if (file) edit(file);
  }

  #write(file, text = textOf(file)): void {
    const path = this.#place(this.#pathOf(file));
    if (fs.lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) fs.rmSync(path);
    fs.writeFileSync(path, text);
    // The test's clock is fake, and by the disk's two writes may fall in one tick.
    fs.utimesSync(path, 0, ++this.#count);
    file.cut = undefined;
  }

  #newObject(n: number) {
    const { apiVersion, kind } = KINDS[n % KINDS.length];
    const isInProd = Math.floor(n / KINDS.length) % 2 === 1;
    const metadata = { name: `o${++this.#count}-app`, ...(isInProd && { namespace: "prod" }) };
    return { apiVersion, kind, metadata, data: { size: "large" } };
  }

  #setAside(path: string): string {
    const aside = join(this.#root, `aside-${++this.#count}`);
    fs.renameSync(path, aside);
    return aside;
  }

  #place(path: string): string {
    fs.mkdirSync(dirname(path), { recursive: true });
    return path;
  }

  #newName = () => `f${++this.#count}.yaml`;
  #at = (path: string) => join(this.directory, path);
  #pathOf = ({ folder, name }) => this.#at(join(folder, name));
}

const textOf = ({ format, objects }) => (objects.length > 0 ? FORMATS[format](objects) : "#");

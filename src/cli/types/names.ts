import { compareVersions } from "../../catalog/crds/fetch.js";
import type { Crd, CrdVersion } from "../../definitions/crd/manifest.js";

/** What one type and its constant are called. */
export interface Names {
  readonly type: string;
  readonly constant: string;
}

export interface NamedCrd extends Names {
  readonly crd: Crd;
  /** The served ones. The first is what a controller would run on, and has the CRD's own names too. */
  readonly versions: readonly NamedVersion[];
}

export interface NamedVersion extends Names {
  readonly version: CrdVersion;
}

/** Gives each name once. */
export class Scope {
  readonly #taken = new Set<string>();

  /** Two spellings in a CRD, such as `a-b` and `aB`, can be one in TypeScript. */
  claim(wanted: string): string {
    let name = wanted;
    for (let count = 2; this.#taken.has(name); count++) name = `${wanted}_${count}`;
    this.#taken.add(name);
    return name;
  }
}

/** Every name begins with a capital or "_", so none is a keyword. */
export function nameCrds(crds: readonly Crd[], types: Scope): NamedCrd[] {
  const constants = new Scope();
  const claim = ({ type, constant }: Names, suffix = ""): Names => ({
    type: types.claim(type + suffix),
    constant: constants.claim(constant + suffix),
  });
  // A kind's own name comes before one that is made of another kind's and a version.
  const named = crds.map((crd) => ({ crd, ...claim(namesAmong(crd, crds)) }));
  return named.map(({ crd, ...own }) => {
    const served = servedVersions(crd);
    const namesOf = ({ name }: CrdVersion): Names => (served.length > 1 ? claim(own, pascalCase(name)) : own);
    return { crd, ...own, versions: served.map((version) => ({ version, ...namesOf(version) })) };
  });
}

export function servedVersions({ spec }: Crd): CrdVersion[] {
  return spec.versions
    .filter(({ served }) => served)
    .sort(
      (a, b) => Number(b.storage ?? false) - Number(a.storage ?? false) || compareVersions(a.name, b.name),
    );
}

/** A name that another group has too gets as much of its group in front as tells them apart. */
function namesAmong(crd: Crd, all: readonly Crd[]): Names {
  const { type, constant } = plainNames(crd);
  const rivals = all.filter((other) => {
    const names = Object.values(plainNames(other));
    return other.spec.group !== crd.spec.group && (names.includes(type) || names.includes(constant));
  });
  const prefixOf = ({ spec }: Crd, labels: number): string =>
    pascalCase(spec.group.split(".", labels).join("."));
  const most = crd.spec.group.split(".").length;
  let labels = 0;
  const isShared = (rival: Crd): boolean => prefixOf(rival, labels) === prefixOf(crd, labels);
  while (labels < most && rivals.some(isShared)) labels++;
  const prefix = prefixOf(crd, labels).replace(/^\d/, "_$&");
  return { type: prefix + type, constant: prefix + constant };
}

function plainNames({ spec: { names } }: Crd): Names {
  return { type: pascalCase(names.kind), constant: pluralName(names.kind, names.plural) };
}

/** The plural, with the kind's capitals for as long as their letters agree. */
export function pluralName(kind: string, plural: string): string {
  const [model, word] = [pascalCase(kind), pascalCase(plural)];
  if (model.toLowerCase() === word.toLowerCase()) return model;
  let shared = 0;
  // The last letter is the plural's own, also in `widgets` of a WidgetSet.
  while (shared < word.length - 1 && model[shared]?.toLowerCase() === word[shared]?.toLowerCase()) shared++;
  return (model.slice(0, shared) + word.slice(shared)).replace(/^\d/, "_$&");
}

function pascalCase(text: string): string {
  return text.replace(/(?:^|[-.])[-.]*(.?)/g, (_, letter: string) => letter.toUpperCase());
}

import { findProgram, NoBuildError } from "../../src/testing/programs.js";

/** Not every platform has one, so tests that start it use `skipIf(!CONTROLLER_MANAGER)`. */
export const CONTROLLER_MANAGER = await findProgram("kube-controller-manager").catch((error) => {
  if (!(error instanceof NoBuildError)) throw error;
});

// CommonJS, because only `require` loads a package on demand and at once, in a way that a bundler can follow.

/** Loads prom-client at the first call, so that a process with no metrics does not pay for it. */
module.exports = function loadPromClient() {
  return require("prom-client");
};

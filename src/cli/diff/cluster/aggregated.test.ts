import { expect, test } from "vitest";
import { ApiError } from "../../../kube/errors.js";
import { whyNoDryRun } from "./aggregated.js";
import { targetOf } from "./target.js";

const target = targetOf("/apis/example.com/v1/apps");

/** Each answer is an object, or the code of a refusal. */
const serverWith = (apiService, crd) => async (path) => {
  const answer = { "v1.example.com": apiService, "apps.example.com": crd }[path.split("/").at(-1)];
  if (typeof answer === "object") return answer;
  throw new ApiError({ code: answer, message: "refused" });
};

test.for([
  ["a CRD's own APIService", { spec: {} }, 403, /^sent$/],
  ["an aggregated API in the place of a CRD", { spec: { service: {} } }, {}, /aggregated/],
  ["a CRD, with no right to read APIServices", 403, {}, /^sent$/],
  ["no CRD, with no such right", 403, 404, /aggregated/],
  ["neither right", 403, 403, /the right to get its CRD/],
])("%s", async ([, apiService, crd, expected]) => {
  expect((await whyNoDryRun(target, serverWith(apiService, crd))) ?? "sent").toMatch(expected);
});

test("a server's failure does not pass for an answer", async () => {
  await expect(whyNoDryRun(target, serverWith(500, {}))).rejects.toThrow("refused");
});

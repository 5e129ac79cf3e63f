export * from "../../kube/built-in-kinds.js";

// For whoever has no cluster to ask. These lists cover Kubernetes 1.29 to 1.37, alpha APIs included.
// e2e/built-in-kinds.test.ts compares them with a real server's.

const inGroup = (group: string, plurals: string): string[] =>
  plurals.split(" ").map((plural) => (group ? `${plural}.${group}` : plural));

/** Built-in resources that a Role cannot grant. */
export const CLUSTER_SCOPED: ReadonlySet<string> = new Set([
  ...inGroup("", "componentstatuses namespaces nodes persistentvolumes"),
  ...inGroup("admissionregistration.k8s.io", "mutatingwebhookconfigurations validatingwebhookconfigurations"),
  ...inGroup("admissionregistration.k8s.io", "mutatingadmissionpolicies mutatingadmissionpolicybindings"),
  ...inGroup("admissionregistration.k8s.io", "validatingadmissionpolicies validatingadmissionpolicybindings"),
  ...inGroup("apiextensions.k8s.io", "customresourcedefinitions"),
  ...inGroup("apiregistration.k8s.io", "apiservices"),
  ...inGroup("authentication.k8s.io", "selfsubjectreviews tokenreviews"),
  ...inGroup("authorization.k8s.io", "selfsubjectaccessreviews selfsubjectrulesreviews subjectaccessreviews"),
  ...inGroup("certificates.k8s.io", "certificatesigningrequests clustertrustbundles"),
  ...inGroup("flowcontrol.apiserver.k8s.io", "flowschemas prioritylevelconfigurations"),
  ...inGroup("internal.apiserver.k8s.io", "storageversions"),
  ...inGroup("networking.k8s.io", "ingressclasses ipaddresses servicecidrs"),
  ...inGroup("node.k8s.io", "runtimeclasses"),
  ...inGroup("rbac.authorization.k8s.io", "clusterrolebindings clusterroles"),
  ...inGroup("resource.k8s.io", "deviceclasses devicetaintrules resourceclasses"),
  ...inGroup("resource.k8s.io", "resourcepoolstatusrequests resourceslices"),
  ...inGroup("scheduling.k8s.io", "priorityclasses"),
  ...inGroup(
    "storage.k8s.io",
    "csidrivers csinodes storageclasses volumeattachments volumeattributesclasses",
  ),
  ...inGroup("storagemigration.k8s.io", "storageversionmigrations"),
]);

/** Built-in resources that have a status subresource. The others have no status at all. */
export const WITH_STATUS: ReadonlySet<string> = new Set([
  ...inGroup("", "namespaces nodes persistentvolumeclaims persistentvolumes pods"),
  ...inGroup("", "replicationcontrollers resourcequotas services"),
  ...inGroup("admissionregistration.k8s.io", "validatingadmissionpolicies"),
  ...inGroup("apiextensions.k8s.io", "customresourcedefinitions"),
  ...inGroup("apiregistration.k8s.io", "apiservices"),
  ...inGroup("apps", "daemonsets deployments replicasets statefulsets"),
  ...inGroup("autoscaling", "horizontalpodautoscalers"),
  ...inGroup("batch", "cronjobs jobs"),
  ...inGroup("certificates.k8s.io", "certificatesigningrequests podcertificaterequests"),
  ...inGroup("flowcontrol.apiserver.k8s.io", "flowschemas prioritylevelconfigurations"),
  ...inGroup("internal.apiserver.k8s.io", "storageversions"),
  ...inGroup("lifecycle.k8s.io", "evictionrequests evictions"),
  ...inGroup("networking.k8s.io", "ingresses servicecidrs"),
  ...inGroup("policy", "poddisruptionbudgets"),
  ...inGroup("resource.k8s.io", "devicetaintrules podschedulingcontexts"),
  ...inGroup("resource.k8s.io", "resourceclaims resourcepoolstatusrequests"),
  ...inGroup("scheduling.k8s.io", "compositepodgroups podgroups"),
  ...inGroup("storage.k8s.io", "csinodes volumeattachments"),
  ...inGroup("storagemigration.k8s.io", "storageversionmigrations"),
]);

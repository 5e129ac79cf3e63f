/**
 * What a controller can do with a kind.
 * - `available`: read and write it.
 * - `terminating`: read, change and delete its objects. Its CRD is being deleted, so none can be created.
 * - `absent`: nothing. It is not installed, and so has no objects.
 * - `unreadable`: nothing is known. It may have objects.
 */
export type Availability = "available" | "terminating" | "absent" | "unreadable";

import { api } from "../api/client";
import { Problem } from "./Findings";

const CAUSES = {
  disk_full: "The server’s disk is too full.",
  no_worker: "No worker is alive.",
  no_broker: "The workers cannot be reached.",
};

/** For wherever somebody waits for the workers. Nothing, while they work. */
export function Hindrance() {
  const hindrance = api.useQuery("get", "/api/queue", {}, { refetchInterval: 2000, gcTime: 0 }).data?.hindrance;
  return (
    <Problem
      error={
        hindrance && `${CAUSES[hindrance]} Jobs and imports go on by themselves once the administrator has mended that.`
      }
    />
  );
}

import { useDocumentVisibility } from "@mantine/hooks";
import { useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { api, queryClient } from "../api/client";
import { apiUrl } from "../api/login";
import { isUnfinished } from "../history/jobStates";

const jobQuery = (id: string) => api.queryOptions("get", "/api/jobs/{job_id}", { params: { path: { job_id: id } } });

/** The job, kept current by the server's events until it ends. */
export function useJob(id: string) {
  // A browser gives a stream up for good after an error status, so the job is also asked for now and then.
  const query = useQuery({
    ...jobQuery(id),
    refetchInterval: ({ state }) => !!state.data && isUnfinished(state.data) && 10_000,
  });
  // Browsers allow six connections to a server, so hidden tabs must not hold any.
  const isVisible = useDocumentVisibility() === "visible";
  const shouldListen = isVisible && query.data !== undefined && isUnfinished(query.data);

  useEffect(() => {
    if (!shouldListen) return;
    const events = new EventSource(apiUrl(`/api/jobs/${id}/events`));
    events.onmessage = ({ data }) => {
      // An answer that is still on its way would be older than this event.
      queryClient.cancelQueries(jobQuery(id));
      queryClient.setQueryData(jobQuery(id).queryKey, JSON.parse(data));
    };
    return () => events.close();
  }, [id, shouldListen]);

  return query;
}

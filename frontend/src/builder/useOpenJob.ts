import { useRouter } from "@tanstack/react-router";

/** Goes from a builder to the job that it has submitted. The back button then leads to that job's settings. */
export function useOpenJob() {
  const router = useRouter();
  return (jobId: string) => {
    const builder = router.buildLocation({ to: ".", search: (search: object) => ({ ...search, from: jobId }) });
    router.history.replace(builder.href);
    router.history.flush(); // or the two changes would be merged into one
    router.navigate({ to: "/jobs/$jobId", params: { jobId } });
  };
}

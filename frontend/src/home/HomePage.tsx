import { Stack, Text } from "@mantine/core";
import { api } from "../api/client";
import { Loaded } from "../components/Loaded";
import { TextLink } from "../components/links";
import { PageHeader } from "../components/PageHeader";
import { Section } from "../components/Section";
import { JobTable, useJobs } from "../history/JobTable";
import { HelpLink } from "../manual/HelpLink";
import { useProject } from "../projects/context";
import { UploadZone } from "../upload/UploadZone";
import { DatasetTable } from "./DatasetTable";

export function HomePage() {
  const project = useProject();
  const datasets = api.useQuery("get", "/api/projects/{project_id}/datasets", { params: { path: project.path } });
  const jobs = useJobs({ limit: 5 });

  return (
    <Stack>
      <PageHeader
        title={project.name}
        subtitle={
          <>
            From GLM results to a map of where conditions can be told apart. New here? <HelpLink topic="tutorial" />{" "}
            takes ten minutes.
          </>
        }
      />
      <Loaded query={datasets}>
        {(datasets) => (
          <>
            {project.canEdit ? (
              <UploadZone isLarge={datasets.length === 0} />
            ) : (
              <Text size="sm" c="dimmed">
                You are a viewer here: you can see and download{" "}
                {datasets.length > 0 ? "results" : "results, once there are any"}.
              </Text>
            )}
            {datasets.length > 0 && (
              <>
                <Section title="Datasets">
                  <DatasetTable datasets={datasets} />
                </Section>
                <Section
                  title="Recent jobs"
                  aside={
                    <TextLink to="/jobs" size="sm">
                      All jobs
                    </TextLink>
                  }
                >
                  <JobTable query={jobs} whenEmpty="No jobs yet. Start one with “New analysis”." />
                </Section>
              </>
            )}
          </>
        )}
      </Loaded>
    </Stack>
  );
}

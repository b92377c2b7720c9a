import { Table, Text } from "@mantine/core";
import { api, type Schemas } from "../api/client";
import { Loaded } from "../components/Loaded";
import { Section } from "../components/Section";
import { useInputImages, useSchema } from "../form/queries";
import { dataRows, differences, settingRows } from "../job/settingRows";

type Job = Schemas["JobDetail"];

function useRows(job: Job) {
  const images = useInputImages().data ?? [];
  const schema = useSchema(job.kind === "group" ? "group" : "analysis");
  const inputs = api.useQuery("get", "/api/jobs/{job_id}/inputs", { params: { path: { job_id: job.id } } });
  const rows = schema.data &&
    inputs.data && [...dataRows(job.dataset.name, inputs.data), ...settingRows(job, schema.data, images)];
  return { rows, error: schema.error ?? inputs.error };
}

export function Differences({ jobs }: { jobs: readonly [Job, Job] }) {
  const [left, right] = [useRows(jobs[0]), useRows(jobs[1])];
  const data = left.rows && right.rows && differences(left.rows, right.rows);
  return (
    <Section title="Settings that differ">
      <Loaded query={{ data, error: left.error ?? right.error }}>
        {(body) =>
          body.length === 0 ? (
            <Text size="sm">None: the data and all settings are the same.</Text>
          ) : (
            <Table layout="fixed" verticalSpacing={4} data={{ head: ["Setting", "Left", "Right"], body }} />
          )
        }
      </Loaded>
    </Section>
  );
}

import { Text } from "@mantine/core";
import { keepPreviousData } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { api, type Schemas } from "../api/client";
import { Problem } from "../components/Findings";
import { Plot } from "../components/Plot";
import { Section } from "../components/Section";

interface Props {
  jobId: string;
  query: { set_number: number; measure?: string; region?: number; x?: number; y?: number; z?: number };
  /** The region that they are of, in words. */
  place: string;
}

const TALL = 600;

/** Whatever figures the result has for one region. */
export function Panels({ jobId, query, place }: Props) {
  const panels = api.useQuery(
    "get",
    "/api/jobs/{job_id}/figures/panels",
    { params: { path: { job_id: jobId }, query } },
    { placeholderData: keepPreviousData },
  );
  const aside = (
    <Text size="sm" c="dimmed">
      {panels.isPlaceholderData ? "Loading…" : place}
    </Text>
  );
  // A matrix grows with its conditions, and the other figures then have as many labels.
  const areWide = panels.data?.some(({ figure }) => Number(figure.layout.height) > TALL);
  return (
    <>
      <Problem error={panels.error} />
      {panels.data?.map((panel) => (
        <PanelView
          key={panel.title}
          panel={panel}
          aside={panel.is_of_one_region && aside}
          isStale={panels.isPlaceholderData}
          isWide={areWide}
        />
      ))}
    </>
  );
}

interface ViewProps {
  panel: Schemas["Panel"];
  aside?: ReactNode;
  isStale?: boolean;
  isWide?: boolean;
}

export function PanelView({ panel, aside, isStale, isWide }: ViewProps) {
  return (
    <Section
      title={panel.title}
      aside={aside}
      opacity={isStale ? 0.5 : 1}
      style={{ gridColumn: isWide ? "1 / -1" : undefined }}
    >
      <Text size="xs" c="dimmed">
        {panel.help}
      </Text>
      <Plot figure={panel.figure} label={panel.title} />
    </Section>
  );
}

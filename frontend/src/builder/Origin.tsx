import { TextLink } from "../components/links";
import type { BuilderStart } from "./useBuilderStart";

/** What a builder is making, of which data, and from which job's settings. */
export function Origin({ what, start: { dataset, subject, original } }: { what: string; start: BuilderStart }) {
  return (
    <>
      New {what} of{" "}
      <TextLink to="/datasets/$datasetId" params={{ datasetId: dataset.id }} search={{ subject: subject.id }} inherit>
        {dataset.name}
      </TextLink>
      {original && (
        <>
          , starting from{" "}
          <TextLink to="/jobs/$jobId" params={{ jobId: original.id }} inherit>
            {original.name}
          </TextLink>
        </>
      )}
    </>
  );
}

import { Anchor, Button, FileButton, Group, Stack, Text } from "@mantine/core";
import { IconBrain, IconFolderUp } from "@tabler/icons-react";
import { useDropzone } from "react-dropzone";
import { answer, http } from "../api/client";
import { Problem } from "../components/Findings";
import { Hindrance } from "../components/Hindrance";
import { HelpLink } from "../manual/HelpLink";
import { useProject } from "../projects/context";
import { ServerFolderPicker } from "./ServerFolderPicker";
import { buildSelection } from "./selection";
import { sendFiles } from "./send";
import { UnfinishedUploads } from "./UnfinishedUploads";
import { UploadProgress } from "./UploadProgress";
import classes from "./UploadZone.module.css";
import { useUploadTask } from "./useUploadTask";

interface Props {
  isLarge?: boolean;
  /** The dataset that gets the subjects. */
  addsTo?: string;
  onImported?: () => void;
}

export function UploadZone({ isLarge, addsTo, onImported }: Props) {
  const project = useProject();
  const params = { path: project.path };
  const { task, start } = useUploadTask(`upload to ${addsTo ?? project.id}`, onImported);
  const upload = (files: File[]) => start((observer) => sendFiles(project.id, buildSelection(files), addsTo, observer));
  const openExample = () => start(() => answer(http.POST("/api/projects/{project_id}/example", { params })));
  const importFromServer = (path: string) =>
    start(() =>
      answer(http.POST("/api/projects/{project_id}/server-folder", { params, body: { path, adds_to: addsTo } })),
    );

  const dropzone = useDropzone({ onDrop: upload, noClick: true, noKeyboard: true, noDrag: task?.isPending });

  return (
    <>
      <Stack
        {...dropzone.getRootProps()}
        className={classes.zone}
        data-active={dropzone.isDragActive}
        data-testid="drop-zone"
        align="center"
        justify="center"
        gap="xs"
        mih={isLarge ? 380 : 190}
      >
        <input {...dropzone.getInputProps()} aria-label="Folder" {...{ webkitdirectory: "" }} />
        {task?.isPending ? (
          <UploadProgress task={task} />
        ) : (
          <>
            {isLarge && <IconFolderUp size={48} stroke={1.2} color="var(--mantine-color-dimmed)" />}
            <Text fw={600} size="lg">
              Drop a folder or zip files {addsTo ? "with further subjects" : "of GLM results or time series"} here
            </Text>
            <Text c="dimmed" size="sm" ta="center" maw={680}>
              From SPM, FSL, AFNI, BrainVoyager, nilearn, FitLins or GLMsingle; preprocessed runs with their events; or
              images with a table of conditions and runs. For a whole study, give each subject a folder, such as sub-01.{" "}
              <HelpLink topic="data" />
            </Text>
            <Group gap="xs" mt={4}>
              <Button leftSection={<IconFolderUp size={18} />} onClick={dropzone.open}>
                Upload GLM results
              </Button>
              <ServerFolderPicker onChoose={importFromServer} />
              {!addsTo && (
                <Button variant="default" leftSection={<IconBrain size={18} />} onClick={openExample}>
                  Open the example study
                </Button>
              )}
            </Group>
            <FileButton
              multiple
              onChange={(files) => files.length > 0 && upload(files)}
              inputProps={{ "aria-label": "Files" }}
            >
              {(props) => (
                <Anchor component="button" size="sm" {...props}>
                  Choose zip files or single files instead
                </Anchor>
              )}
            </FileButton>
          </>
        )}
      </Stack>
      <Problem error={task?.error} />
      {task?.isPending && <Hindrance />}
      <UnfinishedUploads addsTo={addsTo} />
    </>
  );
}

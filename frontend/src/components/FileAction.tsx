import { Button, type ButtonProps, FileButton } from "@mantine/core";
import { useRef } from "react";

interface Props extends ButtonProps {
  /** Of the hidden file input. */
  label: string;
  accept?: string;
  multiple?: boolean;
  onFiles: (files: [File, ...File[]]) => void;
}

/** A button that asks for files. It forgets them, or choosing a corrected file of the same name would go unnoticed. */
export function FileAction({ label, accept, multiple, onFiles, ...button }: Props) {
  const reset = useRef<() => void>(null);
  return (
    <FileButton
      accept={accept}
      multiple={multiple}
      resetRef={reset}
      inputProps={{ "aria-label": label }}
      onChange={(chosen) => {
        const [first, ...others] = [chosen ?? []].flat();
        if (first) onFiles([first, ...others]);
        reset.current?.();
      }}
    >
      {(props) => <Button variant="default" {...button} {...props} />}
    </FileButton>
  );
}

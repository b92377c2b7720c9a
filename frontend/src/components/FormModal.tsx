import { Button, Modal, Stack } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Problem } from "./Findings";

type Fields = (name: string) => string;

interface FormProps {
  action: string;
  onSubmit: (field: Fields) => unknown;
  onDone?: () => void;
  children: ReactNode;
}

/** Keeps what was typed if the server refuses it, and says why. */
export function Form({ action, onSubmit, onDone, children }: FormProps) {
  const submit = useMutation({ mutationFn: async (field: Fields) => onSubmit(field), onSuccess: onDone });
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        const values = new FormData(event.currentTarget);
        submit.mutate((name) => String(values.get(name) ?? ""));
      }}
    >
      <Stack>
        {children}
        <Problem error={submit.error} />
        <Button type="submit" loading={submit.isPending} ml="auto">
          {action}
        </Button>
      </Stack>
    </form>
  );
}

interface Props extends FormProps {
  title: string;
  opened: boolean;
  onDone: () => void;
}

export function FormModal({ title, opened, ...form }: Props) {
  return (
    <Modal opened={opened} onClose={form.onDone} title={title}>
      <Form {...form} />
    </Modal>
  );
}

/** For the first text field of a form. */
export const FIRST_TEXT = { required: true, pattern: ".*\\S.*", maxLength: 255, "data-autofocus": true };

import { VisuallyHidden } from "@mantine/core";

/** The head of a table's column of buttons. */
export const ACTIONS = <VisuallyHidden>Actions</VisuallyHidden>;

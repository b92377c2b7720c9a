import { Anchor, type AnchorProps, Button, type ButtonProps } from "@mantine/core";
import { createLink } from "@tanstack/react-router";
import type { ComponentProps } from "react";

/** Within a sentence, whose looks it inherits, colour alone would not show it to everybody. */
export const TextLink = createLink((props: AnchorProps & ComponentProps<"a">) => (
  <Anchor underline={props.inherit ? "always" : "hover"} {...props} />
));

export const ButtonLink = createLink((props: ButtonProps & ComponentProps<"a">) => <Button component="a" {...props} />);

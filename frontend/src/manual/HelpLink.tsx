import type { ReactNode } from "react";
import { TextLink } from "../components/links";
import { TOPICS, type Topic } from "./topics";

/** The manual has a tab of its own, so that reading it interrupts nothing. */
export const MANUAL_TAB = "manual";

export function HelpLink({ topic, children }: { topic: Topic; children?: ReactNode }) {
  const place: { page: string; anchor?: string; label: string } = TOPICS[topic];
  return (
    <TextLink to="/manual/$page" params={{ page: place.page }} hash={place.anchor} target={MANUAL_TAB} inherit>
      {children ?? place.label}
    </TextLink>
  );
}

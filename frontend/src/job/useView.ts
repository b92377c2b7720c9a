import { getRouteApi } from "@tanstack/react-router";
import type { Schemas } from "../api/client";

interface View {
  tab?: string;
  set?: number;
  measure?: string;
  region?: string;
  colours?: string;
  threshold?: number;
  x?: number;
  y?: number;
  z?: number;
}

const route = getRouteApi("/jobs/$jobId");

/** What the job page shows lives in its address, so that a link or a reload restores it. */
export function useView(summary?: Schemas["Summary"]) {
  const view: View = route.useSearch();
  const navigate = route.useNavigate();
  const change = (changes: View) =>
    navigate({ to: ".", search: (current: View) => ({ ...current, ...changes }), replace: true, resetScroll: false });
  const setNumber = summary?.sets[view.set ?? 0] ? (view.set ?? 0) : 0;
  /** That which the address names, or else the first that has a chance level. */
  const chosenAmong = <T extends { name: string; chance: number | null }>(measures: T[]) =>
    measures.find(({ name }) => name === view.measure) ?? measures.find(({ chance }) => chance !== null) ?? measures[0];
  const region = Math.max(0, summary?.regions.indexOf(view.region ?? "") ?? 0);
  return { view, change, region, setNumber, set: summary?.sets[setNumber], chosenAmong };
}

import { createRootRoute, createRoute, createRouter, lazyRouteComponent } from "@tanstack/react-router";
import type { ComponentType } from "react";
import { AccountPage } from "./accounts/AccountPage";
import { WelcomePage } from "./accounts/entry";
import { AdminPage } from "./admin/AdminPage";
import { BuilderPage } from "./builder/BuilderPage";
import { Problem } from "./components/Findings";
import { DatasetPage } from "./dataset/DatasetPage";
import { GroupPage } from "./group/GroupPage";
import { ComparePage } from "./history/ComparePage";
import { HistoryPage } from "./history/HistoryPage";
import { JOB_STATES } from "./history/jobStates";
import { HomePage } from "./home/HomePage";
import { JobPage } from "./job/JobPage";
import { InProject } from "./projects/context";
import { SettingsPage } from "./projects/SettingsPage";
import { Shell } from "./Shell";
import { ImportPage } from "./upload/ImportPage";

type Search = Record<string, unknown>;

const text = (value: unknown) => (value === undefined ? undefined : String(value));
const number = (value: unknown) => (typeof value === "number" ? value : undefined);

/** Drops what is undefined, which also makes each key optional in links. */
function given<T extends object>(values: T): Partial<T> {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined)) as Partial<T>;
}

const root = createRootRoute({
  component: Shell,
  notFoundComponent: () => <Problem error={new Error("There is no such page.")} />,
});
const getParentRoute = () => root;
const inProject = (Page: ComponentType) => () => (
  <InProject>
    <Page />
  </InProject>
);

const routeTree = root.addChildren([
  createRoute({ getParentRoute, path: "/", component: inProject(HomePage) }),
  createRoute({ getParentRoute, path: "/settings", component: inProject(SettingsPage) }),
  createRoute({ getParentRoute, path: "/welcome", component: WelcomePage }),
  createRoute({ getParentRoute, path: "/account", component: AccountPage }),
  createRoute({ getParentRoute, path: "/admin", component: AdminPage }),
  createRoute({
    getParentRoute,
    path: "/manual/$page",
    component: lazyRouteComponent(() => import("./manual/ManualPage"), "ManualPage"),
  }),
  createRoute({ getParentRoute, path: "/compare/$firstId/$secondId", component: ComparePage }),
  createRoute({ getParentRoute, path: "/uploads/$uploadId", component: ImportPage }),
  createRoute({
    getParentRoute,
    path: "/datasets/$datasetId",
    component: DatasetPage,
    validateSearch: (search: Search) => given({ subject: text(search.subject) }),
  }),
  createRoute({
    getParentRoute,
    path: "/datasets/$datasetId/analyse",
    component: BuilderPage,
    validateSearch: (search: Search) => given({ from: text(search.from), subject: text(search.subject) }),
  }),
  createRoute({
    getParentRoute,
    path: "/datasets/$datasetId/group",
    component: GroupPage,
    validateSearch: (search: Search) => given({ from: text(search.from), study: text(search.study) }),
  }),
  createRoute({
    getParentRoute,
    path: "/jobs",
    component: HistoryPage,
    validateSearch: (search: Search) =>
      given({
        project: text(search.project),
        person: text(search.person),
        starred: search.starred === true || undefined,
        words: text(search.words),
        dataset: text(search.dataset),
        state: JOB_STATES.find((state) => state.value === search.state)?.value,
        page: number(search.page),
      }),
  }),
  createRoute({
    getParentRoute,
    path: "/jobs/$jobId",
    component: JobPage,
    remountDeps: ({ params }) => params.jobId,
    validateSearch: (search: Search) =>
      given({
        tab: text(search.tab),
        set: number(search.set),
        measure: text(search.measure),
        region: text(search.region),
        colours: text(search.colours),
        threshold: number(search.threshold),
        x: number(search.x),
        y: number(search.y),
        z: number(search.z),
      }),
  }),
]);

export const router = createRouter({ routeTree, defaultErrorComponent: ({ error }) => <Problem error={error} /> });

declare module "@tanstack/react-router" {
  interface Register {
    router: typeof router;
  }
}

/** The places in the manual to which the page's help leads. */
export const TOPICS = {
  tutorial: { page: "tutorial", label: "The tutorial" },
  data: { page: "data", label: "Preparing data" },
  importing: { page: "data", anchor: "import-options", label: "Import options" },
  timeSeries: { page: "time-series", label: "Time series" },
  choosing: { page: "choosing", label: "Choosing an analysis" },
  reading: { page: "choosing", anchor: "reading-the-result", label: "How to read this" },
  regions: { page: "regions", label: "Searchlights and ROIs" },
  designs: { page: "designs", label: "Designs" },
  steps: { page: "methods", anchor: "steps", label: "Steps" },
  models: { page: "methods", anchor: "models", label: "Models" },
  searches: { page: "methods", anchor: "nested-searches", label: "Nested searches" },
  measures: { page: "measures", label: "Measures" },
  similarity: { page: "similarity", label: "Similarity and MANOVA" },
  tests: { page: "statistics", label: "Tests" },
  checks: { page: "checks", label: "Checks and controls" },
  groupTests: { page: "group-tests", label: "Group tests" },
  history: { page: "page", anchor: "past-jobs", label: "Past jobs" },
  administration: { page: "administration", label: "Administration" },
} satisfies Record<string, { page: string; anchor?: string; label: string }>;

export type Topic = keyof typeof TOPICS;

/** By the key of an analysis's setting. */
export const TOPIC_OF_SETTING: Record<string, Topic> = {
  regions: "regions",
  design: "designs",
  scaling: "steps",
  pca: "steps",
  selection: "steps",
  model: "models",
  tuning: "searches",
  measures: "measures",
  similarity: "similarity",
  manova: "similarity",
  test: "tests",
  controls: "checks",
};

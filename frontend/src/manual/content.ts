/** The Markdown files of `docs/`, which are built into the page so that the manual opens offline. */

import Slugger from "github-slugger";
import readme from "../../../README.md?raw";

const byName = (files: Record<string, string>) =>
  new Map(Object.entries(files).map(([path, content]) => [path.replace(/^.*\/docs\/|\.md$/g, ""), content]));

export const PAGES = byName(import.meta.glob("../../../docs/*.md", { query: "?raw", import: "default", eager: true }));

export const IMAGE_URLS = byName(
  import.meta.glob("../../../docs/images/*", { query: "?url", import: "default", eager: true }),
);

/** The README's tables of pages, each below a heading. */
export const CONTENTS = readme
  .split(/^### /m)
  .slice(1)
  .map((part) => ({
    title: part.slice(0, part.indexOf("\n")),
    pages: [...part.matchAll(/^\| \[(.+?)\]\(docs\/(.+?)\.md\)/gm)].map(([, title = "", page = ""]) => ({
      title,
      page,
    })),
  }));

export interface Passage {
  page: string;
  pageTitle: string;
  heading: string;
  anchor: string;
  text: string;
}

/** Each heading with the text below it. */
export const PASSAGES: Passage[] = [...PAGES].flatMap(([page, markdown]) => {
  const slugger = new Slugger();
  // A comment in a block of code is no heading.
  const withoutComments = markdown.replace(/^```[\s\S]*?^```/gm, (code) => code.replace(/^#/gm, ""));
  const parts = withoutComments.split(/^#+ /m).slice(1);
  const headings = parts.map((text) => text.slice(0, text.indexOf("\n")).replaceAll("`", ""));
  return headings.map((heading, at) => ({
    page,
    pageTitle: headings[0] ?? "",
    heading,
    anchor: slugger.slug(heading),
    text: parts[at] ?? "",
  }));
});

/** The passages that have every word: first those with most of them in their heading, then those that have them most often. */
export function search(query: string): Passage[] {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const counts = (text: string) => words.map((word) => text.toLowerCase().split(word).length - 1);
  const found = (text: string) => counts(text).filter(Boolean).length;
  const total = (text: string) => counts(text).reduce((sum, count) => sum + count, 0);
  return PASSAGES.filter(({ text }) => found(text) === words.length).sort(
    (a, b) => found(b.heading) - found(a.heading) || total(b.text) - total(a.text),
  );
}

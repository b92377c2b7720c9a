import { expect, test } from "vitest";
import { CONTENTS, PAGES, PASSAGES, search } from "./content";
import { TOPICS } from "./topics";

test("the contents list every page once", () => {
  const listed = CONTENTS.flatMap(({ pages }) => pages.map(({ page }) => page));
  expect(listed.toSorted()).toEqual([...PAGES.keys()].toSorted());
});

test.each(Object.entries(TOPICS))("the help on %s leads to a passage", (_, topic) => {
  const anchors = PASSAGES.filter(({ page }) => page === topic.page).map(({ anchor }) => anchor);
  expect(anchors).toContain(topic.anchor ?? anchors[0] ?? "a page");
});

test("a search wants every word, in any case, and puts headings first", () => {
  expect(search("PREVALENCE")[0].heading).toBe("Prevalence");
  expect(search("smallest p")[0].heading).toBe("The smallest p");
  expect(search("prevalence xyzzy")).toEqual([]);
});
